# Amplified and clipped at full scale; channel.gain_factor [10].
effects: gain
