"""The search for the conditions in which a model does worst."""
