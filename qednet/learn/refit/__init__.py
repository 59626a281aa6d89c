"""New tables, thresholds, offsets and biases for the wiring of a reloadable net."""
