"""Causes faults under load, one after another, and then checks the store against what callers were told."""
