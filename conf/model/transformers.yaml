# Any recogniser: set model.path to a name on Hugging Face or a folder.
kind: transformers
path: null
