"""The start and the end of a command that runs until it is stopped."""

import signal
import threading

from fourtell.settings import Settings


def start_telemetry(name: str, settings: Settings, metrics_port: int | None) -> None:
    """Starts logs and traces, and serves metrics if there is a port for them."""
    from fourtell.telemetry.logs import start_logs
    from fourtell.telemetry.metrics import serve_metrics
    from fourtell.telemetry.tracing import start_tracing

    start_logs(name, settings.log_level)
    start_tracing(name)
    if metrics_port is not None:
        serve_metrics(settings.host, metrics_port)


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM and Ctrl-C set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop
