# openai/whisper-tiny through transformers.
kind: whisper
path: openai/whisper-tiny
language: en
batch_size: 8
