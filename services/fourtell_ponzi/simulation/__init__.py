"""Runs a contract with simulated investors, and reports where their money went."""
