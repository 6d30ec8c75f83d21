"""From a corpus to raw model outputs, and from those to scores with intervals."""
