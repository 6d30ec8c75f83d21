# facebook/wav2vec2-base-960h through transformers.
kind: transformers
path: facebook/wav2vec2-base-960h
