# A sweeping comb filter; channel.phaser_decay [0.5].
effects: phaser
