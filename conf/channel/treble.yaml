# A shelf at 3 kHz; channel.treble_db [10].
effects: treble
