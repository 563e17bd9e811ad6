"""Contracts and a scorer that the Ponzi tests and benchmarks share."""
