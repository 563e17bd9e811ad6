"""`decisions`: stored decisions, as a file."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from fourtell.progress import note
from fourtell_cli.deployment import signal_context
from fourtell_cli.options import Namespace, SignalArgument, pairs, time_option

app = typer.Typer(name="decisions", help="Export stored decisions.", no_args_is_help=True)


@app.command()
def export(
    signal: SignalArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="A new .parquet or .csv file.")],
    since: Annotated[datetime | None, time_option("Only decisions from then on.")] = None,
    until: Annotated[datetime | None, time_option("Only decisions before then.")] = None,
    result: Annotated[
        str, typer.Option(help="Only decisions with this action, verdict or class, such as ACTION_REVIEW.")
    ] = "",
    label: Annotated[
        str, typer.Option(help="Only decisions with this label, such as fraud. `none` gives those that have no label.")
    ] = "",
    model_version: Annotated[str, typer.Option(help="Only this model's decisions.")] = "",
    entity: Annotated[
        str | None,
        typer.Option(metavar="KIND=VALUE", help="Only decisions about this entity, such as card_id=card-42."),
    ] = None,
    after: Annotated[str, typer.Option(metavar="TOKEN", help="Only what follows the export that printed this.")] = "",
    namespace: Namespace = "default",
) -> None:
    """Write decisions with their features and labels, one to a row. Run it again to resume one that was stopped.

    It prints a token, with which --after exports only the later decisions.
    """
    from fourtell.decisions.export import export_decisions
    from fourtell.decisions.search import Filters

    about = pairs("--entity", [entity]).popitem() if entity else None
    start, end = (None if time is None else round(time.timestamp() * 10**6) for time in (since, until))
    filters = Filters(signal.value, namespace, start, end, result, label, model_version, about)
    context = signal_context(signal.value, namespace)
    try:
        exported = export_decisions(context, filters, out, after)
    finally:
        context.database.engine.dispose()
    note(f"Wrote {exported.decisions:,} decisions to {out}. To export only later ones, give --after this token:")
    print(exported.resume_token)
