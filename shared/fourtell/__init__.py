"""Fourtell's generated stubs, and everything that its services share."""

__version__ = "0.2.0"
