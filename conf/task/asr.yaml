# Transcription, scored by word error rate.
kind: asr
normalizer: english
