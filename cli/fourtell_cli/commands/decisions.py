"""`decisions`: stored decisions, as a file."""

from pathlib import Path
from typing import Annotated

import typer

from fourtell.errors import InvalidInput
from fourtell_cli.deployment import signal_context
from fourtell_cli.options import Namespace, SignalArgument, pairs

app = typer.Typer(name="decisions", help="Export stored decisions.", no_args_is_help=True)


def _time(option: str, written: str | None) -> int | None:
    import polars as pl

    from fourtell.offline.tables.cells import times

    if written is None:
        return None
    if (micros := times(pl.Series([written]))[0]) is None:
        raise InvalidInput("must be a date or a time, such as 2026-01-31 or 2026-01-31T14:05:00Z", field=option)
    return micros


@app.command()
def export(
    signal: SignalArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="A new .parquet or .csv file.")],
    since: Annotated[str | None, typer.Option(help="From this date or time. Without a zone, it is in UTC.")] = None,
    until: Annotated[str | None, typer.Option(help="Before this date or time.")] = None,
    result: Annotated[str, typer.Option(help="An action, a verdict or a class, such as ACTION_REVIEW.")] = "",
    label: Annotated[str, typer.Option(help="A class, such as fraud, or `none`.")] = "",
    model_version: Annotated[str, typer.Option(help="Only this model's decisions.")] = "",
    entity: Annotated[str | None, typer.Option(metavar="KIND=VALUE", help="Such as card_id=card-42.")] = None,
    after: Annotated[str, typer.Option(metavar="TOKEN", help="Only what follows the export that printed this.")] = "",
    namespace: Namespace = "default",
) -> None:
    """Write decisions with their features and labels, one to a row. Run it again to resume one that was stopped.

    It prints a token, with which --after exports only the later decisions.
    """
    from fourtell.decisions.export import export_decisions
    from fourtell.decisions.search import Filters
    from fourtell.progress import note

    about = pairs("--entity", [entity]).popitem() if entity else None
    times = _time("--since", since), _time("--until", until)
    filters = Filters(signal.value, namespace, *times, result, label, model_version, about)
    context = signal_context(signal.value, namespace)
    try:
        exported = export_decisions(context, filters, out, after)
    finally:
        context.database.engine.dispose()
    note(f"Wrote {exported.decisions:,} decisions to {out}. To export only later ones, give --after this token:")
    print(exported.resume_token)
