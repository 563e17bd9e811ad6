"""Point-in-time features of any entity, from one definition for live calls, files, training and as-of reads.

An event belongs to some entities, and has a time and a known time. A question about an entity sees the events
that happened at or before its time and were known before its cutoff.
docs/reference/feature-store.md describes the layout.
"""
