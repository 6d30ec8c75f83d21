"""Spaces: what happens to a sound between its source and the microphone."""
