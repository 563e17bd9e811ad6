"""Ingested stories, and the mood per ticker that they add up to."""
