"""`replay`: a stored decision, scored again."""

import re
from contextlib import suppress
from typing import Annotated, Any

import typer

from fourtell.errors import NotFound
from fourtell_cli.calls import call_once
from fourtell_cli.options import Namespace, ReportFormat
from fourtell_cli.output import write_report
from fourtell_cli.signals import SIGNALS

app = typer.Typer()


@app.command()
def replay(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A decision id, a transaction id or a trace id.")],
    output_format: ReportFormat = "table",
    namespace: Namespace = "default",
) -> None:
    """Score a stored input again, as things stood at the time. The exit status is 1 if the result differs."""
    is_hex = re.fullmatch(r"[0-9a-f]{32}", identifier)
    found: list[dict[str, Any]] = []
    for kind in ("decision_id", "transaction_id", "trace_id") if is_hex else ("transaction_id",):
        for name in SIGNALS:
            # Only a trace has decisions of several signals.
            if kind == "trace_id" or not found:
                with suppress(NotFound):
                    decisions = call_once(name, "Replay", namespace, **{kind: identifier})["decisions"]
                    found += [{"domain": name} | each for each in decisions]
        if found:
            break
    else:
        raise NotFound("no stored decision has that id")
    for report in [{"decisions": found}] if output_format == "json" else map(_side_by_side, found):
        write_report(report, output_format == "json")
    if not all(each["identical"] for each in found):
        raise typer.Exit(1)


def _side_by_side(replayed: dict[str, Any]) -> dict[str, Any]:
    stored, again = replayed.pop("stored"), replayed.pop("replayed")
    names = sorted((stored.keys() | again.keys()) - {"decision_id", "trace_id", "features"})
    return replayed | {
        "reply": [{"field": name, "stored": stored.get(name), "replayed": again.get(name)} for name in names]
    }
