"""What a model is asked, and how its answer is counted."""
