# A sound held within a word.
name: prolongation
kinds: [prolongation]
