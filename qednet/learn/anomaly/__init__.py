"""Learning a detector from normal rows alone."""
