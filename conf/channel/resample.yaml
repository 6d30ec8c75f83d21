# Down to a lower sample rate and back; channel.resample_hz [8000].
effects: resample
