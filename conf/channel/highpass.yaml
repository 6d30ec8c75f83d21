# A steep high-pass filter; channel.highpass_hz [500].
effects: highpass
