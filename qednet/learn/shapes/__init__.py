"""The shapes of net that the search can train within a budget."""
