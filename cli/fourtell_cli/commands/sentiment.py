"""The `sentiment` commands, and `adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from fourtell.errors import FourtellError, SetupError
from fourtell.settings import Settings, load
from fourtell_cli import options
from fourtell_cli.calls import call_once
from fourtell_cli.commands import sentiment_index
from fourtell_cli.deployment import signal_context
from fourtell_cli.stopping import stop_on_signals

app = typer.Typer()
sentiment = typer.Typer(name="sentiment", help="The watchlist, the index and adaptation.", no_args_is_help=True)
sentiment.add_typer(sentiment_index.app)
app.add_typer(sentiment)


@sentiment.command()
def adaptation(
    freeze: Annotated[
        bool | None, typer.Option("--freeze/--resume", help="Hold updates back, or let them go on.")
    ] = None,
    output_format: options.ReportFormat = "table",
    namespace: options.Namespace = "default",
) -> None:
    """Show the drift alarms and the updates."""
    from fourtell_cli.output import write_report

    if freeze is not None:
        call_once("sentiment", "SetAdaptation", namespace, frozen=freeze)
    write_report(call_once("sentiment", "GetAdaptation", namespace), output_format == "json")


@app.command()
def adapt(
    volatility: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A file with `date` and `close`. It is read again each round."),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Labelled texts that no update may get worse on.")
    ] = None,
    every: Annotated[float, typer.Option(min=0.1, max=120, metavar="SECONDS", help="The time between rounds.")] = 60,
    once: Annotated[bool, typer.Option("--once", help="Run one round, and stop.")] = False,
    metrics_port: Annotated[int | None, typer.Option(min=1, max=65535)] = None,
    namespace: options.Namespace = "default",
) -> None:
    """Watch sentiment for drift, learn from its labels, and promote the updates that win. Only `default` promotes."""
    import logging
    from contextlib import closing

    from fourtell.telemetry.logs import start_logs
    from fourtell.telemetry.metrics import serve_metrics
    from fourtell_sentiment.adaptation.updating import BUILT_IN_REFERENCE
    from fourtell_sentiment.adaptation.worker import Worker

    start_logs("adapt", (settings := load(Settings)).log_level)
    if metrics_port:
        serve_metrics(settings.host, metrics_port)
    context = signal_context("sentiment", namespace, create=True)
    with closing(Worker(context, namespace, reference or BUILT_IN_REFERENCE, volatility)) as worker:
        if once:
            worker.step()
            return
        stop = stop_on_signals()
        while not stop.is_set():
            try:
                worker.step()
            except SetupError:
                raise
            except FourtellError as error:
                logging.getLogger("fourtell.adapt").warning("this round was skipped: %s", error)
            stop.wait(every)
