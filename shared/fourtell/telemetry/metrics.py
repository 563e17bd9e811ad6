"""Prometheus metrics. Every label has a small, fixed set of values."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram, Info, start_http_server

from fourtell.errors import SetupError

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

CALLS = Counter("fourtell_calls", "Calls, by method and outcome (OK or a reason).", ["method", "outcome"])
CALL_SECONDS = Histogram("fourtell_call_seconds", "Time to answer a call.", ["method"], buckets=_SECONDS)
STAGE_SECONDS = Histogram("fourtell_stage_seconds", "Time in one stage of a batch.", ["stage"], buckets=_SECONDS)
BATCH_ITEMS = Histogram("fourtell_batch_items", "Items in a batch.", buckets=[2**power for power in range(10)])
QUEUED_BATCHES = Gauge("fourtell_queued_batches", "Work that is waiting, in batches.")
ABANDONED_ITEMS = Counter("fourtell_abandoned_items", "Items dropped because their caller had left.")
MODEL = Info("fourtell_model", "The model that is serving.")
MODEL_LOAD_FAILURES = Counter("fourtell_model_load_failures", "Failures to load the registry's active or shadow model.")
SHADOW_ITEMS = Counter(
    "fourtell_shadow_items", "Answers offered to the shadow: scored, dropped or failed.", ["outcome"]
)
DRIFT = Gauge("fourtell_drift_psi", "Population stability index of the score or a feature.", ["namespace", "name"])
QUALITY = Gauge(
    "fourtell_quality", "Precision, recall and rows on labelled decisions.", ["namespace", "label", "measure"]
)
READY = Gauge("fourtell_ready", "1 while a call would succeed.")
FALLBACK_ITEMS = Counter("fourtell_fallback_items", "Items scored in process because Triton did not answer.")
FEED_EVENTS = Counter("fourtell_feed_events", "Events delivered.", ["feed", "type"])
FEED_FAILURES = Counter("fourtell_feed_failures", "Attempts to deliver that failed.", ["feed"])
FEED_LAG = Gauge("fourtell_feed_lag_seconds", "The age of the oldest event that waits.", ["feed"])
STREAM_MESSAGES = Counter("fourtell_stream_messages", "Kafka messages: answered, or sent to dead letters.", ["outcome"])


@cache
def stage_seconds(name: str) -> Histogram:
    return STAGE_SECONDS.labels(name)


def serve_metrics(host: str, port: int) -> None:
    try:
        start_http_server(port, host)
    except (OSError, OverflowError) as error:
        raise SetupError(
            f"cannot serve metrics on {host}:{port}: {error}; choose another with --metrics-port"
        ) from error
