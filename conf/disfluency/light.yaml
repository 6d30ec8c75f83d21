# Every kind, 6 in 100 words.
name: light
rate: 0.06
