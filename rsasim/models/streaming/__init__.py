"""Models that are fed audio chunk by chunk, and answer with timed events."""
