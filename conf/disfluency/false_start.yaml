# A start that is broken off.
name: false_start
kinds: [false_start]
