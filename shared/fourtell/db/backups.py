"""A consistent copy of the store while it serves, and the way back."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.db.schema import VERSION_TABLE
from fourtell.errors import Conflict, InvalidInput, SetupError
from fourtell.files import staged_file


def _postgres_program(database: Database, program: str, *arguments: str | Path) -> None:
    if not shutil.which(program):
        raise SetupError(f"{program} is not installed: install PostgreSQL's client programs, as new as the server")
    url = database.engine.url
    # A password on a command line would show in the list of processes.
    secret = {"PGPASSWORD": url.password} if url.password else {}
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    command = [program, "--no-password", "--no-owner", "--no-privileges", f"--dbname={address}", *arguments]
    if (done := subprocess.run(command, env=os.environ | secret, capture_output=True, text=True)).returncode:
        raise SetupError(f"{program} failed: {done.stderr.strip()}")


def back_up(database: Database, path: Path) -> None:
    if path.exists():
        raise Conflict(f"{path} exists, and was left as it is")
    with database.reading() as connection:
        if not sa.inspect(connection).has_table(VERSION_TABLE):
            raise SetupError("this database holds no Fourtell store: check FOURTELL_DATABASE_URL and FOURTELL_HOME")
    with staged_file(path) as staged:
        staged.touch(mode=0o600)
        if database.is_sqlite:
            with database.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(staged),))
        else:
            _postgres_program(database, "pg_dump", "--format=custom", f"--file={staged}")


def restore(database: Database, path: Path) -> None:
    """Only into an empty database, so that nothing can be overwritten. All of it arrives, or none."""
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
