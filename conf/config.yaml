defaults:
  - voice: none
  - prosody: none
  - disfluency: none
  - lombard: none
  - silence: none
  - cue: none
  - scene: none
  - space: null  # the scene's own, unless one is chosen
  - microphone: none
  - channel: none
  - enhance: none
  - model: whisper-tiny
  - task: asr
  - _self_

data: null  # the bundled speech
split: null  # all
columns: {}  # by their common names
audio_root: null
alignments: null
downmix: mean
encoding: null  # inferred for each text file
allow_pipes: false
language: null  # from a column, or else from the transcripts

out: null
noise: null  # the built-in synthesizers
accent: {}  # accent=NAME chooses a file of assets/accents

mix:
  snr_db: 5.0
  mode: total
  reference: active

seed: 0
limit: null
precision: null  # for a sweep: half the width of the interval at which a condition stops
budget: null  # the most model calls
workers: null  # one per available core
executor: local
scheduler: null  # the address of a Dask scheduler, for executor=dask
shard:
  index: null  # from 0
  count: null
sample_rate: 16000
format: flac
stems: false
signal_metrics: null  # none for generate; si_sdr, stoi and level_change for a sweep
backend: auto
device: cpu
on_error: skip
overwrite: false
slices: []
weights: []  # in the overall score, such as [classroom-k4:2,weather*:0.5]; any other condition has 1
optional_tasks: false
speak_text: false
dry_run: false
