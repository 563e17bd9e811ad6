"""The decision log, with its labels, review queue, replay and retention."""
