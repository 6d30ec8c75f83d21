# An audio LLM or a text LLM through transformers: set model.path.
kind: local_chat
path: null
