"""Backs the store up while it serves, and restores it."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.db.revisions import VERSION_TABLE
from fourtell.errors import Conflict, InvalidInput, SetupError
from fourtell.files import staged_file


def _postgres_program(database: Database, program: str, *arguments: str | Path, out: BinaryIO | None = None) -> None:
    from psycopg.conninfo import make_conninfo

    if not shutil.which(program):
        raise SetupError(f"{program} is not installed: install PostgreSQL's client programs, as new as the server")
    with database.reading() as connection:
        driver: Any = connection.connection.driver_connection
        # These programs empty the session's search path, which a pooler would then hand to the services.
        if driver.is_pooled:
            raise SetupError(f"{program} cannot work through a pooler: name the server itself in FOURTELL_DATABASE_URL")
        parameters = dict(driver.parameters)
    # A password on a command line would show in the list of processes.
    secret = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    options = ["--no-password", "--no-owner", "--no-privileges", f"--dbname={make_conninfo(**parameters)}"]
    done = subprocess.run(
        [program, *options, *arguments], env=os.environ | secret, stdout=out, stderr=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise SetupError(f"{program} failed: {done.stderr.strip()}")


def _copy_sqlite(database: Database, folder: Path, out: BinaryIO) -> None:
    """SQLite only writes to a file that it can open by name, so the name is removed as soon as it has."""
    descriptor, name = tempfile.mkstemp(prefix=".", dir=folder)
    with os.fdopen(descriptor, "rb") as copy, closing(sqlite3.connect(name)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        Path(name).unlink()
        with database.engine.connect() as connection:
            try:
                connection.connection.driver_connection.backup(target)  # type: ignore[union-attr]
            except sqlite3.DatabaseError as error:
                raise SetupError(f"the store could not be copied: {error}") from None
        shutil.copyfileobj(copy, out)


def back_up(database: Database, path: Path) -> None:
    if path.exists():
        raise Conflict(f"{path} exists, and was left as it is")
    with staged_file(path, mode=0o600) as staged:
        if database.is_sqlite:
            _copy_sqlite(database, path.absolute().parent, staged)
        else:
            _postgres_program(database, "pg_dump", "--format=custom", out=staged)


def restore(database: Database, path: Path) -> None:
    """Restores all of a backup or none, and only into an empty database, so that nothing is overwritten."""
    database.create_file()
    with database.reading() as connection:
        if sa.inspect(connection).get_table_names():
            raise Conflict("the database is not empty: restore into a new one, and point Fourtell at that")
    if not database.is_sqlite:
        _postgres_program(database, "pg_restore", "--single-transaction", path.absolute())
        return
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as source:
            source.execute(f"SELECT * FROM {VERSION_TABLE}")
            if (verdict := source.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            with database.engine.connect() as connection:
                source.backup(connection.connection.driver_connection)  # type: ignore[arg-type]
    except sqlite3.DatabaseError as error:
        raise InvalidInput(f"{path} is not a whole backup of a SQLite store: {error}") from None
