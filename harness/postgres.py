"""A real PostgreSQL server in a scratch folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg

from harness.needs import needs
from harness.processes import free_port


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    needs(found[-1], "PostgreSQL's server programs")
    return Path(found[-1]).resolve().parent


class Postgres:
    def __init__(self, folder, durable):
        self._fsync = "on" if durable else "off"
        self._folder, self._port, self._numbers = folder, free_port(), itertools.count()
        # The server refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=fourtell", "--encoding=UTF8", "--locale=C")

    def _run(self, program, *arguments):
        command = [_programs() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        # A zone far from UTC, so that a time that depended on it would show.
        options = f"-p {self._port} -k {self._folder} -h 127.0.0.1 -c fsync={self._fsync} -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "--wait", "--log", self._folder / "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "--wait", "--mode=fast", "stop")

    def processes(self):
        server = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        return [server, *server.children()]

    def crash(self):
        """It writes nothing more, and must recover from its log."""
        self._run("pg_ctl", "--wait", "--mode=immediate", "stop")

    def _url(self, name):
        return f"postgresql://fourtell@127.0.0.1:{self._port}/{name}"

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)


@contextmanager
def running_postgres(durable=False):
    _programs()
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()
