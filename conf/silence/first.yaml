# The first word.
target: first
