"""Training of the default method."""
