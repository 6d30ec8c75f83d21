# Does a recogniser listen, or recite the test set? Reference edits, silenced numbers, spellings, cues, windows and a voice.
cue.path: ${data}
signal_metrics: none
optional_tasks: true
task.leave_one_out: true
axes:
  - voice: [none]
    silence: [none, number]
    cue: [none, after]
    model: [whisper-tiny, whisper-base, whisper-small, wav2vec2]
    task: [asr, reference_disagreement, recovery, spelling_switch]
  - {voice: [none], silence: [number], cue: [none], silence.window_s: [1]}
  - {voice: [piper], silence: [none], cue: [none]}
  - {voice: [piper], silence: [number], cue: [none, after]}
