"""The search's compiled loops."""
