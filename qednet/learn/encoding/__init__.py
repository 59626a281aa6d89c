"""From columns to codes: the fields that a net may read."""
