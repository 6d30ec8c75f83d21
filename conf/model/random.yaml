# For retrieval: chance.
kind: random
