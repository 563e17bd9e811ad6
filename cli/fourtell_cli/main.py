"""The `fourtell` command."""

import signal
import sys
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from fourtell.card_numbers import mask
from fourtell.errors import FourtellError
from fourtell_cli.commands import (
    adapt,
    card,
    convert,
    decisions,
    demo,
    doctor,
    features,
    feed,
    files,
    ingest,
    keys,
    models,
    ponzi,
    replay,
    sentiment,
    serve,
    store,
    stream,
    training,
    triton,
    up,
)

app = typer.Typer(
    help="Four self-hosted risk signals: card fraud, Ponzi contracts, market sentiment and sarcasm.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables could show a card number.
    pretty_exceptions_enable=False,
)
for group in (
    up,
    demo,
    serve,
    files,
    convert,
    training,
    replay,
    models,
    card,
    features,
    ponzi,
    ingest,
    adapt,
    sentiment,
    decisions,
    feed,
    stream,
    keys,
    store,
    triton,
    doctor,
):
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fourtell {version('fourtell')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # So that a command which is told to stop removes what it has half written. Servers set their own handlers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="fourtell")
    except (FourtellError, OSError) as error:
        sys.exit(f"fourtell: {mask(str(error))}")
    except ModuleNotFoundError as error:
        importer = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        sys.exit(
            f"fourtell: {importer.parent.name}/{importer.name} needs the library {error.name}, which is not installed. "
            "The image of one process has only that process's libraries; the whole image runs any command"
        )
