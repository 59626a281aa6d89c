"""Estimates of area."""
