# A word's start, said up to three times before it.
name: stutter
kinds: [stutter]
