"""Connections and transactions, alike on SQLite and PostgreSQL."""

import re
from contextlib import AbstractContextManager

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from fourtell.db.backend import LOCK_WAIT_SECONDS, Backend
from fourtell.db.backend import metadata as metadata
from fourtell.db.releases import why_too_old, write_heartbeat
from fourtell.db.sqlite import Sqlite
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings

# libpq's list of hosts, as in postgresql://USER@ONE:5432,TWO:5432/NAME, which SQLAlchemy cannot parse.
_HOST_LIST = re.compile(r"(postgres[^:]*://(?:[^@]*@)?)([^@/?]*,[^@/?]*)([/?][^@]*|)")


def parse_url(url: str) -> sa.URL:
    if not (listed := _HOST_LIST.fullmatch(url)):
        return sa.make_url(url)
    servers = [sa.make_url(f"postgresql://{address}") for address in listed[2].split(",")]
    hosts = ",".join(server.host or "" for server in servers)
    ports = ",".join(str(server.port or "") for server in servers)
    return sa.make_url(listed[1] + listed[3]).update_query_dict({"host": hosts, "port": ports})


def _backend_for(url: sa.URL) -> Backend:
    if url.get_backend_name() == "sqlite":
        return Sqlite(url)
    if url.get_backend_name() in ("postgres", "postgresql"):
        # Imported here, so that a process on SQLite does not hold psycopg in memory.
        from fourtell.db.postgres.backend import Postgres

        return Postgres(url)
    raise SetupError("FOURTELL_DATABASE_URL must begin with postgresql:// or sqlite://")


class Database:
    """A transaction raises `Unavailable` if the store fails. The next one connects again by itself."""

    def __init__(self, url: str) -> None:
        try:
            self.backend = _backend_for(parse_url(url))
        except (sa.exc.ArgumentError, ValueError):
            raise SetupError("FOURTELL_DATABASE_URL is not a database URL") from None
        self.engine = self.backend.engine
        self.as_sqlite = self.backend if isinstance(self.backend, Sqlite) else None
        self.is_sqlite = self.as_sqlite is not None
        self.file = self.as_sqlite.file if self.as_sqlite else None
        self.span_attributes = {"db.system.name": self.engine.dialect.name}

    @classmethod
    def configured(cls, settings: Settings) -> "Database":
        if settings.database_url:
            return cls(settings.database_url.get_secret_value())
        return cls(sa.URL.create("sqlite", database=str(settings.database_file)).render_as_string())

    def create_file(self) -> None:
        if self.as_sqlite:
            self.as_sqlite.create_file()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that sees one snapshot, however many queries it makes and however slowly."""
        return self.backend.reading()

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that commits if the block succeeds. On SQLite it is the only writer."""
        return self.backend.writing()

    def allow_long_transaction(self, connection: sa.Connection) -> None:
        """Lets a writing transaction pause for longer than a frozen replica may."""
        self.backend.allow_long_transaction(connection)

    def limit_write_wait(self) -> None:
        """For a process that begins to answer calls, whose writes must not wait for long behind another's."""
        if self.as_sqlite:
            self.as_sqlite.write_wait_seconds = LOCK_WAIT_SECONDS

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def ping(self) -> None:
        """Raises unless this release may use the store, and a write succeeds, which on a full disk it does not."""
        with self.writing() as connection:
            if reason := why_too_old(connection):
                raise Unavailable(reason)
            write_heartbeat(connection)

    def empty_log(self) -> bool:
        """SQLite's write-ahead log still holds the pages of deleted rows. False if a long read keeps them there."""
        return self.as_sqlite.empty_log() if self.as_sqlite else True


def lock(connection: sa.Connection, name: str, *, shared: bool = False) -> None:
    """Takes a named lock until the end of a writing transaction. On SQLite that transaction is already alone."""
    if connection.dialect.name != "sqlite":
        take = sa.func.pg_advisory_xact_lock_shared if shared else sa.func.pg_advisory_xact_lock
        connection.execute(sa.select(take(sa.func.hashtextextended(name, 0))))


def try_lock(connection: sa.Connection, name: str) -> bool:
    """As `lock`, but gives False where that would wait."""
    query = sa.select(sa.func.pg_try_advisory_xact_lock(sa.func.hashtextextended(name, 0)))
    return connection.dialect.name == "sqlite" or bool(connection.scalar(query))
