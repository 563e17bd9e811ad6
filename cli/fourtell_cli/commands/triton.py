"""`triton`: what a Triton server needs, whoever runs it."""

from pathlib import Path
from typing import Annotated

import typer

from fourtell.settings import Settings, load
from fourtell_cli.signals import SIGNALS, bundle_for
from fourtell_cli.stopping import stop_on_signals

app = typer.Typer(name="triton", help="Install Triton, or write its model repository.", no_args_is_help=True)


@app.command()
def install() -> None:
    """Download the server that `up --triton` runs, ahead of time."""
    from fourtell_cli.stack.triton import LocalTriton

    LocalTriton(load(Settings).home).install()


@app.command()
def repository(
    folder: Annotated[Path, typer.Argument(file_okay=False)],
    gpu: Annotated[
        bool, typer.Option("--gpu", envvar="FOURTELL_TRITON_GPU", help="Networks on the GPU, text in fp16.")
    ] = False,
    from_store: Annotated[
        bool, typer.Option("--from-store", help="Also the store's active and recent models.")
    ] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Keep it in step with the store, until SIGTERM.")] = False,
) -> None:
    """Add the four configured models to a model repository."""
    from fourtell.inference.repository import TritonModel, write_repository

    configured = [TritonModel.of(bundle_for(signal_name), gpu) for signal_name in SIGNALS]
    write_repository(configured, folder)
    if from_store or follow:
        from fourtell.telemetry.logs import start_logs
        from fourtell_cli.stack.following import Follower

        start_logs("repository", (settings := load(Settings)).log_level)
        follower, stop = Follower(settings, configured, gpu, folder), stop_on_signals()
        follower.catch_up()
        while follow and not stop.wait(1.0):
            follower.catch_up()
