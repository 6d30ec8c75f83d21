# No model: only the signal metrics.
kind: none
