# Farm animals in a pasture.
classes: [cow, dog, chicken, sheep]
k: 2
space: field
tail_s: 0.0
