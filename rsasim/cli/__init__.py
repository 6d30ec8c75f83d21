"""The ``rsasim`` command."""
