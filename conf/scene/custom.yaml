# Your own choice of scene.classes, with no space unless you choose one.
classes: any
k: 2
space: none
tail_s: 0.0
