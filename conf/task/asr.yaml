# Transcription, scored by word and character error rates.
kind: asr
