"""Failover, hangs and poolers, against real servers. How soon calls resume is measured by the drill."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from fourtell.db.backups import back_up
from fourtell.db.database import Database, lock
from fourtell.db.postgres import connection as watched
from fourtell.db.schema import open_database
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings
from fourtell_cli.main import app
from harness.postgres import running_pgbouncer, running_postgres, running_standby, url_of
from harness.processes import frozen, wait_for
from tests.support.proxy import running_proxy

TIMEOUTS = "SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout')"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(watched, "ASK_SECONDS", 0.2)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect(cleanup):
    def opened(name, *ports, query=""):
        database = Database(url_of(name, *ports) + query)
        cleanup.callback(database.engine.dispose)
        return database

    return opened


@pytest.fixture
def pair(cleanup):
    """A primary with an empty table of notes in its database `postgres`, and its standby."""
    primary = cleanup.enter_context(running_postgres())
    primary.execute("CREATE TABLE notes (note text)")
    return primary, cleanup.enter_context(running_standby(primary))


def write(database, note):
    with database.writing() as connection:
        connection.execute(sa.text("INSERT INTO notes VALUES (:note)"), {"note": note})


def write_eventually(database, note):
    def attempt():
        with suppress(Unavailable):
            write(database, note)
            return True

    wait_for(attempt, "a write to succeed", 60)


def notes(server):
    return [note for (note,) in server.execute("SELECT note FROM notes")]


def fill_pool(database):
    with database.reading(), database.reading(), database.reading():
        pass


def doctor(monkeypatch, url):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", url)
    return json.loads(CliRunner().invoke(app, ["doctor", "store", "--format=json"]).stdout)["hops"][0]


def test_a_url_with_two_hosts_follows_the_primary_through_a_crash(pair, connect, monkeypatch, tmp_path):
    primary, standby = pair
    database = connect("postgres", standby.port, primary.port)
    write(database, "before")
    back_up(database, tmp_path / "backup")
    fill_pool(database)
    primary.crash()
    with pytest.raises(Unavailable):
        write(database, "no primary")
    finding = doctor(monkeypatch, url_of("postgres", primary.port, standby.port))
    assert f"{standby.port} is read-only" in finding["found"] and "promote" in finding["fix"]

    reader = connect("postgres", standby.port, query="?target_session_attrs=any")
    with reader.reading() as connection:
        assert connection.scalar(sa.text("SELECT pg_is_in_recovery()"))
    with pytest.raises(Unavailable):
        write(reader, "on a standby")

    standby.promote()
    write(database, "after")
    assert notes(standby) == ["before", "after"]


def test_a_hung_primary_is_left_and_not_gone_back_to(pair, connect):
    primary, standby = pair
    database = connect("postgres", primary.port, standby.port, query="?connect_timeout=2")
    write(database, "before")
    fill_pool(database)
    with ExitStack() as hang:
        with pytest.raises(Unavailable), database.writing() as connection:
            # Even a transaction that may be silent for minutes.
            database.allow_long_transaction(connection)
            hang.enter_context(frozen(primary.processes()))
            standby.promote()
            connection.exec_driver_sql("INSERT INTO notes VALUES ('during')")
        write(database, "after")
    fill_pool(database)
    write(database, "with the former primary awake")
    assert notes(standby) == ["before", "after", "with the former primary awake"]


def test_an_idle_process_leaves_a_hung_primary_too(pair, connect, monkeypatch):
    monkeypatch.setattr("fourtell.db.postgres.backend.IDLE_SECONDS", 0.1)
    primary, standby = pair
    database = connect("postgres", primary.port, standby.port, query="?connect_timeout=2&application_name=idle")
    write(database, "before")
    with frozen(primary.processes()):
        standby.promote()
        checked = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'idle' AND query = 'COMMIT'"
        wait_for(lambda: standby.execute(checked), "the idle process to move", 60)
    write(database, "with the former primary awake")
    assert notes(standby) == ["before", "with the former primary awake"]


def test_a_proxy_that_freezes_old_connections_and_sends_new_ones_to_the_standby(pair, connect, cleanup):
    primary, standby = pair
    proxy = cleanup.enter_context(running_proxy(primary.port))
    database = connect("postgres", proxy.port)
    write(database, "before")
    fill_pool(database)
    proxy.move_to(standby.port)
    with pytest.raises(Unavailable):
        write(connect("postgres", proxy.port), "too early")
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(write, database, "after") for _ in range(3)]
        standby.promote()
    assert [each.exception() for each in waiting] == [None] * 3
    assert notes(standby) == ["before", "after", "after", "after"]


def test_pgbouncer_is_followed_to_a_standby_that_it_first_met_as_one(pair, connect, cleanup):
    primary, standby = pair
    pooler = cleanup.enter_context(running_pgbouncer(standby))
    database = connect("postgres", pooler.port)
    with pytest.raises(Unavailable):
        write(database, "too early")
    primary.crash()
    standby.promote()
    write_eventually(database, "after")
    assert notes(standby) == ["after"]


def test_a_server_that_turns_read_only_is_unavailable_until_it_turns_back(postgres, connect):
    database = connect(name := postgres.new_database_name(), postgres.port)
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (note text); SET default_transaction_read_only = on")
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    with pytest.raises(Unavailable):
        write(database, "refused")
    postgres.execute(f"ALTER DATABASE {name} RESET ALL")
    write(database, "taken")


def test_a_hung_server_with_no_standby_is_given_up_on(postgres, connect, monkeypatch):
    monkeypatch.setattr("fourtell.db.postgres.backend.SILENCE_SECONDS", 0.3)
    database = connect("postgres", postgres.port, query="?connect_timeout=2")
    with ExitStack() as hang, pytest.raises(Unavailable) as failure, database.reading() as connection:
        hang.enter_context(frozen(postgres.processes()))
        connection.exec_driver_sql("SELECT 1")
    assert "has not replied" in str(failure.value.__cause__)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_slow_statement_is_not_taken_for_a_hang(postgres, connect, cleanup, monkeypatch, pooled):
    server = cleanup.enter_context(running_pgbouncer(postgres)) if pooled else postgres
    monkeypatch.setattr("fourtell.db.postgres.backend.SILENCE_SECONDS", 1.5)
    with connect("postgres", server.port).reading() as connection:
        assert connection.scalar(sa.text("SELECT 1 FROM pg_sleep(2)")) == 1


def test_a_fault_in_a_statement_is_not_taken_for_an_outage(postgres, connect):
    database = connect("postgres", postgres.port)
    with pytest.raises(sa.exc.InternalError, match="read-only transaction"), database.reading() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (note text)")


def test_behind_pgbouncer_every_transaction_has_its_timeouts_and_leaves_no_state(postgres, connect, cleanup, tmp_path):
    pooler = cleanup.enter_context(running_pgbouncer(postgres, pool_size=2))
    database = open_database(Settings(database_url=url_of(postgres.new_database_name(), pooler.port)))
    cleanup.callback(database.engine.dispose)

    def transact(number):
        with database.writing() as connection:
            lock(connection, str(number))
            return tuple(connection.exec_driver_sql(TIMEOUTS).one())

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(transact, range(200))) == {("8s", "5s")}
    with pytest.raises(SetupError, match="pooler"):
        back_up(database, tmp_path / "backup")
    with database.engine.connect() as bystander:
        assert tuple(bystander.exec_driver_sql(TIMEOUTS).one()) == ("0", "0")
        assert bystander.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar() == 0


def test_a_direct_transaction_prepares_statements_and_begins_in_one_round_trip(postgres, connect, cleanup):
    proxy = cleanup.enter_context(running_proxy(postgres.port))
    database = connect("postgres", proxy.port)
    for _ in range(8):
        before = proxy.messages
        with database.writing() as connection:
            prepared = connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()
    assert (proxy.messages - before, prepared) == (3, 1)
