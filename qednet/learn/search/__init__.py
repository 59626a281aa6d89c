"""The choice among shapes. docs/budget.md explains the method."""
