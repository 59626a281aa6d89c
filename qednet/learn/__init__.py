"""Trainers. Each one ends in the integer model."""
