"""The choice among shapes. docs/internals/search.md explains the method."""
