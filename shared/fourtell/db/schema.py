"""Opens the store, and migrates it to this release's schema.

The shared tables and each signal's tables have their own Alembic revisions and their own version table. Revisions are
applied in the order of their numbers, the shared ones first, so a signal's may rely on a shared one of the same number.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from fourtell.db.backend import driver_error
from fourtell.db.database import Database, lock, metadata
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings
from fourtell.signal import installed_signals

VERSION_TABLE = "fourtell_schema"
_ENVIRONMENT = Path(__file__).parent / "migrations"

# One random id, by which a command can tell that this store is the one behind a gateway.
store_identity = sa.Table("store_identity", metadata, sa.Column("store_id", sa.Text, primary_key=True))


@dataclass(frozen=True)
class _Revisions:
    version_table: str
    folder: Path

    def pending(self, connection: sa.Connection) -> list[str]:
        known = sorted(path.name.split("_")[0] for path in self.folder.glob("[0-9]*.py"))
        if not sa.inspect(connection).has_table(self.version_table):
            return known
        current = connection.scalar(sa.text(f"SELECT version_num FROM {self.version_table}"))
        if current not in known:
            raise SetupError(f"the database has schema {current}, from a newer release of Fourtell; it was not changed")
        return known[known.index(current) + 1 :]

    def upgrade(self, connection: sa.Connection, revision: str) -> None:
        # Imported here because most starts have nothing to migrate.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "version_table": self.version_table})
        options = {"script_location": _ENVIRONMENT, "version_locations": self.folder, "path_separator": "newline"}
        for name, value in options.items():
            config.set_main_option(name, str(value).replace("%", "%%"))
        command.upgrade(config, revision)


def pending_migrations(connection: sa.Connection) -> list[tuple[str, _Revisions]]:
    """In the order in which they must run. Raises for a store that a newer release has migrated."""
    owners = [_Revisions(VERSION_TABLE, _ENVIRONMENT / "versions")]
    owners += [
        _Revisions(f"{VERSION_TABLE}_{signal.name}", signal.migrations)
        for signal in installed_signals().values()
        if signal.migrations
    ]
    steps = [(revision, owner) for owner in owners for revision in owner.pending(connection)]
    return sorted(steps, key=lambda step: step[0])


def migrate(database: Database) -> None:
    """All in one transaction. Safe to run from many processes at once."""
    with database.reading() as connection:
        if not pending_migrations(connection):
            return
    with database.writing() as connection:
        database.allow_long_transaction(connection)
        if not database.is_sqlite:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '10min'")
        lock(connection, "migration")
        for revision, owner in pending_migrations(connection):
            owner.upgrade(connection, revision)


def store_exists(settings: Settings) -> bool:
    """Whether the configured database holds a store. It creates nothing."""
    database = Database.configured(settings)
    try:
        if database.file and not database.file.exists():
            return False
        with _explaining_failure(database), database.reading() as connection:
            return sa.inspect(connection).has_table(VERSION_TABLE)
    finally:
        database.engine.dispose()


def open_database(settings: Settings) -> Database:
    """Creates the store if there is none."""
    database = Database.configured(settings)
    with _explaining_failure(database):
        database.create_file()
        migrate(database)
    return database


def store_id(database: Database) -> str:
    """Empty for a store that has not been migrated to have one."""
    with database.reading() as connection:
        has_id = sa.inspect(connection).has_table(store_identity.name)
        return connection.scalars(store_identity.select()).one() if has_id else ""


@contextmanager
def _explaining_failure(database: Database) -> Iterator[None]:
    try:
        yield
    except (Unavailable, sa.exc.DatabaseError) as error:
        raise SetupError(f"cannot open the database {database.engine.url.database}: {driver_error(error)}") from error
