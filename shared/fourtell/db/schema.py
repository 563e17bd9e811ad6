"""Brings a database to this release's schema."""

from pathlib import Path

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "fourtell_schema"
_MIGRATION_LOCK = 0x4F75_7274


def open_database(settings: Settings) -> Database:
    database = Database.configured(settings)
    try:
        migrate(database)
    except (Unavailable, sa.exc.DatabaseError) as error:
        cause = getattr(error.__cause__, "orig", None) or error.__cause__
        raise SetupError(f"cannot open the database {database.engine.url.database}: {cause}") from error
    return database


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))


def revisions() -> list[str]:
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(database: Database) -> None:
    """Safe to run from many processes at once. Alembic is only imported when there is work for it."""
    known = revisions()
    with database.reading() as connection:
        revision = revision_of(connection)
    if revision == known[-1]:
        return
    if revision and revision not in known:
        raise SetupError(f"the database has schema {revision}, from a newer release of Fourtell; it was not changed")

    from alembic import command
    from alembic.config import Config

    with database.writing() as connection:
        if not database.is_sqlite:
            database.take_time(connection)
            connection.exec_driver_sql("SET LOCAL lock_timeout = '10min'")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
