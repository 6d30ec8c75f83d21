"""Noise: the user's recordings, the built-in synthesizers, and the choice of a part that sounds during the speech."""
