"""The layouts in which datasets are kept. Each reader yields utterances, one listing at a time."""
