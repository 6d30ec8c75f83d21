# For retrieval: the true metadata, as an oracle.
kind: metadata
