"""Policies: the lists, rules and thresholds that turn a probability into an action."""
