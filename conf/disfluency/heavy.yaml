# Every kind, 25 in 100 words.
name: heavy
rate: 0.25
