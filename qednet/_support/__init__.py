"""Plumbing that knows nothing of nets."""
