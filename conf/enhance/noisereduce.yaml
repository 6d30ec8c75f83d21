# Spectral gating, with the library's defaults.
method: noisereduce
