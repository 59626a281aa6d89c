"""Trains many designs on one split, and finds the Pareto front: those that no smaller design beats."""
