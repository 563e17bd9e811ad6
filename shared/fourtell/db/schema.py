"""Opens the store, with this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from fourtell.db.backend import driver_error
from fourtell.db.database import Database, metadata
from fourtell.db.migrating import migrate
from fourtell.db.revisions import VERSION_TABLE
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings

# One random id, by which a command can tell that this store is the one behind a gateway.
store_identity = sa.Table("store_identity", metadata, sa.Column("store_id", sa.Text, primary_key=True))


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
