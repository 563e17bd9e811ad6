"""`serve`: one process of a deployment."""

from enum import StrEnum
from typing import Annotated

import typer

from fourtell.memory import skip_unused_imports
from fourtell.settings import HTTP_PORT, Settings, load
from fourtell_cli.options import ModelPath
from fourtell_cli.running import start_telemetry
from fourtell_cli.signals import SIGNALS, bundle_for

app = typer.Typer()

Process = StrEnum("Process", (*SIGNALS, "gateway"))  # type: ignore[misc]
METRICS_PORT_OFFSET = 1000


@app.command()
def serve(
    process: Annotated[Process, typer.Argument(help="A signal's service, or the HTTP gateway.")],
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The port to listen on. By default, the one that `up` would give it."),
    ] = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            help="The port for Prometheus metrics. By default, 1000 above --port. With 0, any free one.",
        ),
    ] = None,
    health_port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="A second port for a service, which serves only gRPC health checks, without TLS."
        ),
    ] = None,
    model: ModelPath = None,
) -> None:
    """Run one service, or the gateway, until SIGTERM."""
    skip_unused_imports()

    from fourtell.rpc.tls import check_server_tls

    check_server_tls(settings := load(Settings))
    port = port or (HTTP_PORT if process == "gateway" else SIGNALS[process].port)
    start_telemetry(process.value, settings, port + METRICS_PORT_OFFSET if metrics_port is None else metrics_port)
    if process == "gateway":
        from fourtell_gateway.server import run_gateway

        run_gateway(settings, port)
    else:
        from fourtell.serving.server import run_service

        run_service(SIGNALS[process], bundle_for(process, model), settings, port, health_port)
