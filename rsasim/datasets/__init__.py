"""Speech datasets: reading their layouts, and wrapping them as perturbed variants."""
