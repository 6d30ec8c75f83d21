# The last word.
target: last
