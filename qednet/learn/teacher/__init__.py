"""The large classifiers that a small net learns from."""
