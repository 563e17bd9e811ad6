"""`triton`: what a Triton server needs, whoever runs it."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fourtell.errors import InvalidInput
from fourtell.settings import Settings, load
from fourtell_cli.options import ReportFormat
from fourtell_cli.output import write_report
from fourtell_cli.running import stop_on_signals
from fourtell_cli.signals import SIGNALS, SignalName, bundle_for

app = typer.Typer(
    name="triton", help="Install Triton, write its model repository, or check a server.", no_args_is_help=True
)

Gpu = Annotated[
    bool,
    typer.Option(
        "--gpu", envvar="FOURTELL_TRITON_GPU", help="Run neural networks on the GPU, and text models in fp16."
    ),
]


@app.command()
def install() -> None:
    """Download the server that `up --triton` runs, ahead of time."""
    from fourtell_cli.stack.triton import LocalTriton

    LocalTriton(load(Settings).home).install()


@app.command()
def repository(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="The model repository.")],
    gpu: Gpu = False,
    from_store: Annotated[
        bool, typer.Option("--from-store", help="Also add the store's active and recent models.")
    ] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Keep it in step with the store, until SIGTERM.")] = False,
    health_port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            help="With --follow, a port for gRPC health checks, which pass while Triton has every active model.",
        ),
    ] = None,
    triton_port: Annotated[
        int, typer.Option(min=1, max=65535, help="With --health-port, the gRPC port of the Triton on this host.")
    ] = 8001,
) -> None:
    """Add the four configured models to a model repository."""
    from fourtell.inference.repository import TritonModel, write_repository
    from fourtell.telemetry.logs import start_logs
    from fourtell_cli.stack.following import Follower
    from fourtell_cli.stack.triton_health import TritonHealth

    if health_port and not follow:
        raise InvalidInput("--health-port needs --follow")
    settings = load(Settings)
    serve = partial(TritonModel.of, gpu=gpu, threads=settings.inference_threads)
    configured = {signal_name: serve(bundle_for(signal_name)) for signal_name in SIGNALS}
    write_repository(configured.values(), folder)
    if not (from_store or follow):
        return
    start_logs("repository", settings.log_level)
    follower, stop = Follower(settings, configured, serve, folder), stop_on_signals()
    follower.catch_up()
    health = TritonHealth(settings, triton_port, health_port) if health_port else None
    while follow and not stop.wait(1.0):
        follower.catch_up()
        if health:
            health.update(follower.active_models)
    if health:
        health.close()


@app.command()
def check(
    signal_names: Annotated[
        list[SignalName] | None, typer.Argument(metavar="[SIGNAL]...", help="By default, every signal.")
    ] = None,
    url: Annotated[str, typer.Option(envvar="FOURTELL_TRITON_URL", help="The server's gRPC host:port.")] = "",
    gpu: Gpu = False,
    seconds: Annotated[
        float, typer.Option(min=0, max=600, help="How long each of a model's four timings takes.")
    ] = 1.0,
    output_format: ReportFormat = "table",
) -> None:
    """Compare a server's answers and speed with this process's. The exit status is 1 if a model fails or differs."""
    from fourtell_cli.triton_check import check_model

    if not url:
        raise InvalidInput("give --url, or set FOURTELL_TRITON_URL")
    settings = load(Settings).model_copy(update={"triton_url": url, "triton_gpu": gpu})
    checks = [check_model(bundle_for(signal_name), settings, seconds) for signal_name in signal_names or SIGNALS]
    report = {"answers": [each.answers for each in checks], "speed": [each.speed for each in checks if each.speed]}
    write_report(report, as_json=output_format == "json")
    if not all(each.has_passed for each in checks):
        raise typer.Exit(1)
