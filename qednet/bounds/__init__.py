"""Sample sizes and error certificates."""
