# openai/whisper-small through transformers.
kind: whisper
path: openai/whisper-small
language: en
batch_size: 8
