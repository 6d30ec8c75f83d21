"""Pure signal processing.

`convolution` and `mixing` are written once for numpy and torch, on ``(..., time)`` arrays. The meters in `levels`
and `decay` always run on numpy, so that a label does not depend on the backend.
"""
