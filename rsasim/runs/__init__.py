"""Whole jobs: a sweep, a threshold search, the scoring of outside outputs, the gate and the dry run."""
