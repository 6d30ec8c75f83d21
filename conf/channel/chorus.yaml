# Two wavering copies; channel.chorus_s [0.05].
effects: chorus
