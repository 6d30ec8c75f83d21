# A wrong word, and then the right one.
name: repair
kinds: [repair]
