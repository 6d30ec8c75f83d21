"""The models that a sweep calls."""
