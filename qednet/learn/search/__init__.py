"""The choice among shapes. docs/guide/budget.md explains the method."""
