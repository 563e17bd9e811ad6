"""The decision feed: events that wait in an outbox in the store, and their delivery."""
