# The words in silence.words.
target: words
