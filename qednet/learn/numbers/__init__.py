"""Training a net that gives a number."""
