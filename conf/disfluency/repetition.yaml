# A word said twice.
name: repetition
kinds: [repetition]
