# A lesson in a furnished room.
classes: [clock, cough, keyboard, drinking]
k: 2
space: room
tail_s: 0.0
