# For retrieval: your own vectors, in the folder model.path.
kind: vectors
path: null
