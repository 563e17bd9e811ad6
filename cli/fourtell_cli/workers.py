"""What the commands that run beside the services share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fourtell.errors import SetupError
from fourtell.settings import Settings
from fourtell_cli.stopping import stop_on_signals


def start_worker(name: str, settings: Settings, metrics_port: int | None) -> threading.Event:
    """Starts logs, traces and metrics. Gives the event that SIGTERM sets."""
    from fourtell.telemetry.logs import start_logs
    from fourtell.telemetry.metrics import serve_metrics
    from fourtell.telemetry.tracing import start_tracing

    start_logs(name, settings.log_level)
    start_tracing(name)
    if metrics_port is not None:
        serve_metrics(settings.host, metrics_port)
    return stop_on_signals()


@contextmanager
def needing_kafka_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(f"Kafka needs {error.name}: install Fourtell with its `kafka` extra") from error
