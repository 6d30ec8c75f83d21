"""What lies between the microphone and the model: codecs, lost packets, filters and effects."""
