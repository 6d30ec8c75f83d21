"""A corpus in the layouts that other tools read."""
