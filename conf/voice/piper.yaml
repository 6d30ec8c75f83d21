# A generic English voice.
engine: piper
