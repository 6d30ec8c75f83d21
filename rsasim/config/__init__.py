"""From a command line, recipes and Hydra's config groups to checked experiments."""
