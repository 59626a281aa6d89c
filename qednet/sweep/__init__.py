"""Trains many designs on one split, and finds those that no smaller design beats."""
