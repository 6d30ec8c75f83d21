# Dynamic-SUPERB's degradation tasks. An instance gives each label the condition of recipe=dynamic_superb that has it.
NoiseDetection:
  description: Say whether noise has been added to the speech.
  instances:
    Gaussian: {"yes": gaussian_mixed, "no": clean}
    Music: {"yes": music_mixed, "no": clean}
    Noise: {"yes": noise_mixed, "no": clean}
    Speech: {"yes": speech_mixed, "no": clean}
  instructions:
    - Has any other sound been added to this speech?
    - Can you hear anything in the background besides the main speaker?
    - Decide whether this recording has been mixed with an interfering sound.
    - Is there noise behind the speaker in this clip?
    - Listen to the utterance and say whether it has been corrupted by added sound.
    - Does a second sound source compete with the talker here?
    - Tell me if this speech is overlaid with noise of any kind.
    - Would you call this a noisy recording?
    - Check the clip for background interference. Is there any?
    - Is something other than the one voice audible in this audio?
NoiseSNRLevelPrediction:
  description: Name the signal-to-noise ratio of the speech, in decibels.
  instances:
    Gaussian: {zero: gaussian-1, five: gaussian-2, ten: gaussian-3, fifteen: gaussian-4, clean: clean}
    Music: {zero: music-1, five: music-2, ten: music-3, fifteen: music-4, clean: clean}
    Noise: {zero: noise-1, five: noise-2, ten: noise-3, fifteen: noise-4, clean: clean}
    Speech: {zero: speech-1, five: speech-2, ten: speech-3, fifteen: speech-4, clean: clean}
  instructions:
    - What is the signal-to-noise ratio of this recording, in decibels?
    - Estimate how many decibels the speech lies above the noise.
    - By how many decibels is the talker louder than the background, if there is any?
    - Give the SNR of this clip in dB.
    - Listen to the speech and the noise, and judge the ratio of their levels in decibels.
    - Which SNR in decibels was this utterance mixed at?
    - How far below the voice is the interference, in dB?
    - Rate this audio by its speech-to-noise ratio in decibels.
    - Tell me the level of the speaker relative to the noise, in dB.
    - Pick the signal-to-noise ratio that fits this audio best.
ReverberationDetection:
  description: Say whether the speech carries the reverberation of a room.
  instances:
    SmallRoom: {clean: clean, noisy: small_room}
    MediumRoom: {clean: clean, noisy: medium_room}
    LargeRoom: {clean: clean, noisy: large_room}
  instructions:
    - Is this speech clean, or made noisy by the echo of a room?
    - Decide whether reverberation has made this recording noisy.
    - Call the clip noisy if you hear the room ring, and clean if not.
    - Does the voice sound clean, or noisy with reflections from walls?
    - Listen for reverberation, and label the audio as clean or noisy.
    - Treat room echo as noise. How would you describe this utterance?
    - Tell me whether this is dry, clean speech or reverberant, noisy speech.
    - Judge the recording by its reverberation alone. Is it clean or noisy?
    - Has a room's acoustics left this speech noisy, or is it still clean?
    - Classify the audio, counting any lingering echo as noisy.
EnhancementDetection:
  description: Say whether the speech has been through a denoiser.
  instances:
    RNNoise: {"yes": enhanced, "no": clean}
  instructions:
    - Has this speech been processed by a speech enhancement model?
    - Can you hear the traces of a denoiser in this recording?
    - Decide whether noise was removed from this clip by an algorithm.
    - Is this utterance the output of a noise suppression system?
    - Tell me if this audio has been enhanced.
    - Listen for processing artefacts. Was this speech denoised?
    - Did a machine clean up this recording?
    - Has noise reduction been applied to the voice that you hear?
    - Judge whether this clip was restored from a noisy original.
    - Would you say that this speech went through an enhancer?
HowFarAreYou:
  description: Name the distance from the talker to the microphone.
  instances:
    Room: {0.4m: distance-1, 2.0m: distance-2, 4.0m: distance-3}
  instructions:
    - How far is the speaker from the microphone?
    - Estimate the distance at which this voice was recorded.
    - Listen to the room, and say how far away the talker stands.
    - What distance separates the person speaking from the recorder?
    - Judge how distant the voice in this clip is.
    - From how far away was this utterance picked up?
    - Tell me the talker's distance from the listening point.
    - Which distance to the microphone fits this recording best?
    - Guess how many metres the speech travelled before it was captured.
    - How close to the microphone is this speaker?
