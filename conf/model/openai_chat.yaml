# An LLM on an OpenAI-compatible server: set model.name and model.base_url.
kind: openai_chat
name: null
