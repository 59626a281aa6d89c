"""Refits a finished committee as a free net of tables. docs/internals/search.md explains the method."""
