"""`store`: the database's upkeep."""

from pathlib import Path
from typing import Annotated

import typer

from fourtell.contract import DOMAINS
from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.settings import Settings, load
from fourtell_cli.signals import records_class
from fourtell_cli.stopping import stop_on_signals

app = typer.Typer(name="store", help="Migrate, prune, back up and restore the database.", no_args_is_help=True)
_DAY_SECONDS = 86_400


@app.command()
def migrate() -> None:
    """Bring the database to this release's schema. Services also do so when they start."""
    from fourtell.db.schema import open_database

    open_database(load(Settings)).engine.dispose()
    print("The schema is up to date.")


@app.command()
def prune(
    keep_days: Annotated[int, typer.Option(min=1, max=36_500, envvar="FOURTELL_KEEP_DAYS")] = 400,
    daily: Annotated[bool, typer.Option("--daily", help="Again each day, until SIGTERM.")] = False,
) -> None:
    """Delete old decisions and history, in every namespace. What features and disputes need is kept."""
    from fourtell.db.schema import open_database
    from fourtell.decisions.retention import prune_bundles, prune_decisions
    from fourtell_cli.output import write_report

    database = open_database(settings := load(Settings))
    signals = [records_class(domain)(settings, database) for domain in DOMAINS]
    if keep_days < (needed := max(records.fewest_days_kept for records in signals)):
        raise InvalidInput(f"--keep-days: at least {needed}, to cover the dispute window and the feature windows")
    while True:
        before = now_micros() - keep_days * _DAY_SECONDS * 10**6
        deleted = [
            {
                "domain": records.domain,
                "decisions": prune_decisions(database, records.domain, before),
                "other_rows": records.prune(before),
                "bundles": prune_bundles(database, records.domain, before),
            }
            for records in signals
        ]
        write_report({"deleted": deleted}, as_json=False)
        if not daily or stop_on_signals().wait(_DAY_SECONDS):
            break
    database.engine.dispose()


@app.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Copy the database, models and keys included, while it serves."""
    from fourtell.db.backups import back_up
    from fourtell.db.database import Database

    back_up(Database.configured(load(Settings)), file)
    print(f"Wrote {file}. Keep the hashing key (FOURTELL_HASH_KEY, or hash.key) too: the backup is no use without it.")


@app.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Fill an empty database from a backup of the same kind."""
    from fourtell.db import backups
    from fourtell.db.database import Database

    backups.restore(database := Database.configured(load(Settings)), file)
    database.engine.dispose()
    print("Restored. Start Fourtell with the hashing key that the backup was made under.")
