# openai/whisper-base through transformers.
kind: whisper
path: openai/whisper-base
language: en
batch_size: 8
