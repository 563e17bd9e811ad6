"""Card features, and the history that they are computed from."""
