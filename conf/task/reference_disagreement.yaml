# Where a panel of models hears the reference to be wrong, does a model side with it?
kind: reference_disagreement
