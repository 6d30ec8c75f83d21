# Two or three words said twice.
name: phrase_repetition
kinds: [phrase_repetition]
