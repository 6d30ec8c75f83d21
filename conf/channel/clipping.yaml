# A share of the samples flattened; channel.clipped_share [0.1].
effects: clipping
