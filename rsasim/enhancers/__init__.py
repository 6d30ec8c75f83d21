"""Denoisers. Each returns the length that it is given, with no lag, and remembers nothing between clips."""
