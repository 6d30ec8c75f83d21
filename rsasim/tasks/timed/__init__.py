"""Tasks that score when a streaming model reports things, against the true times of the speech."""
