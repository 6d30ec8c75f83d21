# A steep low-pass filter; channel.lowpass_hz [3000].
effects: lowpass
