# Wavelet shrinkage, as a classical baseline.
method: wavelet
