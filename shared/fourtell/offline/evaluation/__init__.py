"""Evaluates a model on a labelled file."""
