# One word at random.
target: random
