# A quarter slower, at the same pitch.
name: slow
tempo: 0.75
