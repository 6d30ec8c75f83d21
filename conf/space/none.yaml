# No reverberation and no distance.
kind: none
