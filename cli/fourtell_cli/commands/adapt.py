"""`adapt`: the worker that adapts the sentiment model."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fourtell.errors import FourtellError, SetupError
from fourtell.settings import Settings, load
from fourtell_cli import options
from fourtell_cli.deployment import signal_context
from fourtell_cli.running import start_telemetry, stop_on_signals

app = typer.Typer()


@app.command()
def adapt(
    volatility: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="A volatility series such as the VIX, with `date` and `close`. It is read again each round.",
        ),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Labelled texts that no update may get worse on.")
    ] = None,
    every: Annotated[float, typer.Option(min=0.1, max=120, metavar="SECONDS", help="The time between rounds.")] = 60,
    once: Annotated[bool, typer.Option("--once", help="Run one round, and stop.")] = False,
    metrics_port: options.MetricsPort = None,
    namespace: options.Namespace = "default",
) -> None:
    """Watch sentiment for drift, learn from its labels, and promote an update that does better.

    All namespaces share the model, so one other than `default` only gets alarms.
    """
    from fourtell_sentiment.adaptation.updating import BUILT_IN_REFERENCE
    from fourtell_sentiment.adaptation.worker import AdaptationWorker

    start_telemetry("adapt", load(Settings), metrics_port)
    context = signal_context("sentiment", namespace, create=True)
    with closing(AdaptationWorker(context, namespace, reference or BUILT_IN_REFERENCE, volatility)) as worker:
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
