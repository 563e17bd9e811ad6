"""Users' files, read into typed columns."""
