# A generic English or Mandarin voice. It is slower than Piper, and has more voices.
engine: kokoro
