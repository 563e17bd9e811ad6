"""Drift alarms, and learning from labels as they come."""
