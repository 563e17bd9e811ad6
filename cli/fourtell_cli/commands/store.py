"""`store`: the database's upkeep."""

from pathlib import Path
from typing import Annotated

import typer

from fourtell.core import now_micros
from fourtell.errors import InvalidInput, SetupError
from fourtell.settings import Settings, load
from fourtell.signal import SignalContext
from fourtell_cli.deployment import find_store, open_store
from fourtell_cli.output import write_report
from fourtell_cli.running import stop_on_signals
from fourtell_cli.signals import SIGNALS

app = typer.Typer(name="store", help="Migrate, prune, back up and restore the database.", no_args_is_help=True)
_DAY_SECONDS = 86_400


@app.command()
def migrate() -> None:
    """Bring the database to this release's schema. Services also do so when they start."""
    open_store(create=True).engine.dispose()
    print("The schema is up to date.")


@app.command()
def prune(
    keep_days: Annotated[
        int, typer.Option(min=1, max=36_500, envvar="FOURTELL_KEEP_DAYS", help="How many days to keep.")
    ] = 400,
    daily: Annotated[bool, typer.Option("--daily", help="Prune again each day, until SIGTERM.")] = False,
) -> None:
    """Delete old decisions and history, in every namespace. What features and disputes need is kept."""
    from fourtell.decisions.retention import prune_decisions
    from fourtell.registry.retention import prune_bundles

    database, settings = open_store(), load(Settings)
    own = {name: signal.retention(SignalContext(signal, settings, database)) for name, signal in SIGNALS.items()}
    if keep_days < (needed := max(retention.fewest_days_kept if retention else 1 for retention in own.values())):
        raise InvalidInput(f"--keep-days: at least {needed}, to cover the dispute window and the feature windows")
    while True:
        before = now_micros() - keep_days * _DAY_SECONDS * 10**6
        deleted = [
            {
                "domain": name,
                "decisions": prune_decisions(database, name, before),
                "other_rows": retention.prune(before) if retention else 0,
                "bundles": prune_bundles(database, name, before),
            }
            for name, retention in own.items()
        ]
        write_report({"deleted": deleted})
        if not daily or stop_on_signals().wait(_DAY_SECONDS):
            break
    database.engine.dispose()


@app.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write.")]) -> None:
    """Copy the database, models and keys included, while it serves."""
    from fourtell.db.backups import back_up
    from fourtell.db.database import Database

    find_store(settings := load(Settings))
    back_up(Database.configured(settings), file)
    print(f"Wrote {file}. Keep the hashing key (FOURTELL_HASH_KEY, or hash.key) too: the backup is no use without it.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file that `store backup` wrote.")],
) -> None:
    """Fill an empty database from a backup. Both must be SQLite, or both PostgreSQL."""
    from fourtell.db import backups
    from fourtell.db.database import Database

    settings = load(Settings)
    if settings.url and not settings.database_url:
        raise SetupError("FOURTELL_URL is set: name the empty database in FOURTELL_DATABASE_URL, or unset it")
    backups.restore(database := Database.configured(settings), file)
    database.engine.dispose()
    print("Restored. Start Fourtell with the hashing key that the backup was made under.")
