# A recogniser on an OpenAI-compatible server: set model.name and model.base_url.
kind: openai_transcription
name: null
