# A recogniser transcribes each turn that a voice activity detector finds.
kind: behind_vad
recognizer: whisper-tiny
vad: silero_vad
