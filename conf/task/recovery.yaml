# Does a model write words that were silenced?
kind: recovery
