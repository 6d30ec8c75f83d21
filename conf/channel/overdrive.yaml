# The mixture clipped at full scale, in place of being turned down.
effects: overdrive
