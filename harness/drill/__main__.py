"""python -m harness.drill. Everything is on loopback. Filling a tmpfs needs root."""

import tempfile
from pathlib import Path

import typer

from harness.drill.drills import on_a_full_disk, on_postgresql, shortcomings


def main(calls: int = 250_000, hold_seconds: float = 6.0, replicas: int = 2) -> None:
    """The exit status is 1 if anything was lost or doubled, or if service took too long to resume."""
    found = []
    for drill in (lambda home: on_postgresql(home, calls, hold_seconds, replicas), on_a_full_disk):
        with tempfile.TemporaryDirectory() as home:
            for report in drill(Path(home)):
                print(report, flush=True)
                found += shortcomings(report)
    print("\n".join(found) or "Passed.")
    raise typer.Exit(bool(found))


typer.run(main)
