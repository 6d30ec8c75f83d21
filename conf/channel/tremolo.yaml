# The level dips 20 times a second; channel.tremolo_depth [0.5].
effects: tremolo
