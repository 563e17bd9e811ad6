"""Kafka: requests scored from a topic, and the decision feed sent to one. It needs the `kafka` extra."""
