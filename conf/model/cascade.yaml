# A recogniser, then a text LLM: set model.recognizer and model.llm.
kind: cascade
recognizer: whisper-tiny
llm: null
