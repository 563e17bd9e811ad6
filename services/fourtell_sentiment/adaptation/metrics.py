"""The adaptation worker's Prometheus metrics."""

from prometheus_client import Counter

ADAPTATION_EVENTS = Counter("fourtell_adaptation_events", "Drift alarms, updates and fallbacks.", ["kind"])
# At 0 from the start, or Prometheus would not see the first alarm as a rise.
ADAPTATION_EVENTS.labels("alarm")
