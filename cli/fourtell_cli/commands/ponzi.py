"""`watch`: new contracts on a chain."""

from typing import Annotated, Any

import typer

from fourtell.settings import Settings, load
from fourtell_cli.deployment import signal_context
from fourtell_cli.options import ModelPath, Namespace
from fourtell_cli.running import stop_on_signals
from fourtell_cli.signals import bundle_for

app = typer.Typer()


@app.command()
def watch(
    chain: Annotated[str, typer.Option(help="The chain's name in FOURTELL_PONZI_NODES. By default, the first.")] = "",
    from_block: Annotated[
        int | None, typer.Option(min=0, help="The block at which the first run starts. By default, the next one.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Stop at the chain's head.")] = False,
    namespace: Namespace = "default",
    model: ModelPath = None,
) -> None:
    """Score each new or upgraded contract on a chain, print it as JSON, and post Ponzi alerts to a webhook."""
    import orjson

    from fourtell.telemetry.logs import start_logs
    from fourtell_ponzi.settings import PonziSettings
    from fourtell_ponzi.watch.wiring import build_watcher

    def report(event: dict[str, Any]) -> None:
        print(orjson.dumps(event).decode(), flush=True)

    settings, ponzi = load(Settings), load(PonziSettings)
    start_logs("watch", settings.log_level)
    context = signal_context("ponzi", namespace, create=True)
    watcher = build_watcher(ponzi, context, bundle_for("ponzi", model), namespace, chain, report)
    if once:
        watcher.catch_up(from_block)
        return
    watcher.run(from_block, ponzi.poll_seconds, stop_on_signals())
