# Recorded impulse responses from the folder space.path.
kind: measured
path: null
