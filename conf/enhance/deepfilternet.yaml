# DeepFilterNet3.
method: deepfilternet
