"""`convert`: a public text set, in the form that Fourtell reads."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fourtell_cli.output import write_jsonl
from fourtell_cli.public_sets import READERS, read_public_set

app = typer.Typer()


@app.command()
def convert(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(READERS)}.")],
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The folder that holds its authors' own files.")
    ],
) -> None:
    """Print a public text set as JSON Lines, with the columns that `train` and `evaluate` read."""
    write_jsonl(read_public_set(name, folder), sys.stdout.buffer)
