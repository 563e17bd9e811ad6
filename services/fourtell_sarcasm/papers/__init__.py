"""The published methods, and the reproduction of their figures."""
