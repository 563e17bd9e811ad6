"""Real PostgreSQL servers in scratch folders: a primary, a streaming standby, and PgBouncer."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg

from harness.needs import needs
from harness.processes import free_port, send_signal, wait_for

# The servers refuse to run as root.
_USER = "postgres" if os.geteuid() == 0 else None
_numbers = itertools.count()


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    needs(found[-1], "PostgreSQL's server programs")
    return Path(found[-1]).resolve().parent


@contextmanager
def _scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        if _USER:
            shutil.chown(folder, _USER)
        yield Path(folder)


def url_of(database, *ports):
    """libpq's form, with a host for each port."""
    return f"postgresql://fourtell@{','.join(f'127.0.0.1:{port}' for port in ports)}/{database}"


class Postgres:
    def __init__(self, folder, durable, port=None):
        self._folder, self.durable, self.port = folder, durable, port or free_port()
        self._pid_file = folder / "data/postmaster.pid"

    def run(self, program, *arguments):
        command = [_programs() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=_USER, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        fsync = "on" if self.durable else "off"
        # A zone far from UTC, so that a time that depended on it would show.
        options = f"-p {self.port} -k {self._folder} -h 127.0.0.1 -c fsync={fsync} -c timezone=Asia/Tokyo"
        self.run("pg_ctl", "--wait", "--log", self._folder / "log", "-o", options, "start")

    def stop(self):
        if self._pid_file.exists():
            self.run("pg_ctl", "--wait", "--mode=fast", "stop")

    def processes(self):
        server = psutil.Process(int(self._pid_file.read_text().split()[0]))
        return [server, *server.children()]

    def crash(self):
        """It writes nothing more, and must recover from its log."""
        self.run("pg_ctl", "--wait", "--mode=immediate", "stop")

    def destroy(self):
        """Ends it for good, even if it is frozen, as the fencing of a former primary does."""
        processes = self.processes()
        send_signal(processes, signal.SIGQUIT)
        send_signal(processes, signal.SIGCONT)
        wait_for(lambda: not self._pid_file.exists(), "PostgreSQL to end")

    def promote(self):
        self.run("pg_ctl", "--wait", "promote")

    def execute(self, statement):
        """Gives the rows, if there are any."""
        with psycopg.connect(url_of("postgres", self.port), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def configure(self, name, value):
        self.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        self.execute("SELECT pg_reload_conf()")

    def new_database_name(self):
        self.execute(f"CREATE DATABASE {(name := f'test_{next(_numbers)}')}")
        return name

    def new_database(self):
        return url_of(self.new_database_name(), self.port)


@contextmanager
def _running(server):
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def running_postgres(durable=False):
    _programs()
    with _scratch_folder() as folder:
        server = Postgres(folder, durable)
        server.run("initdb", "--no-sync", "--auth=trust", "--username=fourtell", "--encoding=UTF8", "--locale=C")
        with _running(server):
            yield server


@contextmanager
def running_standby(primary, port=None):
    """A synchronous one: the primary acknowledges no commit that it lacks."""
    with _scratch_folder() as folder:
        server = Postgres(folder, primary.durable, port)
        source = url_of("postgres", primary.port)
        server.run("pg_basebackup", "--dbname", source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        with _running(server):
            wait_for(lambda: primary.execute("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"), "a stream")
            primary.configure("synchronous_standby_names", "*")
            wait_for(lambda: primary.execute("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"), "sync")
            yield server


class PgBouncer:
    """In transaction mode, with few server connections, so that each client's transactions move between them."""

    def __init__(self, folder, server, pool_size):
        self._folder, self._pool_size, self.port = folder, pool_size, free_port()
        self._write_settings(server)
        (folder / "users").write_text('"fourtell" ""\n')

    def start(self):
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        needs(program, "PgBouncer")
        self._process = subprocess.Popen([program, "--quiet", "pgbouncer.ini"], user=_USER, cwd=self._folder)
        wait_for(self._is_listening, "PgBouncer")

    def stop(self):
        """At once, as in a crash."""
        self._process.kill()
        self._process.wait()

    def _write_settings(self, server):
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "trust",
            "auth_file": self._folder / "users",
            "logfile": self._folder / "log",
            "pool_mode": "transaction",
            "default_pool_size": self._pool_size,
            "max_client_conn": 500,
            "server_round_robin": 1,
            # By default it waits 15 s for a server that hangs, and 15 s more before it tries again.
            "server_connect_timeout": 3,
            "server_login_retry": 1,
        }
        lines = ["[databases]", f"* = host=127.0.0.1 port={server.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self._folder / "pgbouncer.ini").write_text("\n".join(lines))

    def point_at(self, server):
        self._write_settings(server)
        self._process.send_signal(signal.SIGHUP)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running_pgbouncer(server, pool_size=4):
    with _scratch_folder() as folder, _running(PgBouncer(folder, server, pool_size)) as pooler:
        yield pooler
