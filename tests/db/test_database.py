import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fourtell.db import checkpoints
from fourtell.db.bulk import Query, among, insert_rows
from fourtell.db.database import Database, metadata, parse_url
from fourtell.db.releases import heartbeats
from fourtell.db.revisions import VERSION_TABLE
from fourtell.db.schema import open_database
from fourtell.decisions.reviews import reviews
from fourtell.errors import SetupError, Unavailable
from fourtell.feature_store.tables import pages
from fourtell.settings import Settings
from harness.needs import ROOT
from harness.processes import fourtell, free_port


def test_the_migrations_build_the_tables_that_the_code_declares(database):
    for path in (*ROOT.glob("services/*/**/*.py"), *ROOT.glob("shared/fourtell/**/*.py")):
        if "sa.Table(" in path.read_text():
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts[1:]))
    with database.reading() as connection:
        options = {"include_name": lambda name, *_: not (name or "").startswith(VERSION_TABLE)}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


def test_processes_that_start_together_migrate_once(database_url, tmp_path):
    def create(name):
        return fourtell("keys", "create", name, home=tmp_path, FOURTELL_DATABASE_URL=database_url).stdout

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(create, "abc"))) == 3


def test_a_database_that_cannot_be_reached_is_named_without_its_password():
    with pytest.raises(SetupError, match="cannot open the database risk") as refusal:
        open_database(Settings(database_url=f"postgresql://user:hunter2@127.0.0.1:{free_port()}/risk"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "password", "hosts", "ports"),
    [
        ("postgresql://me:secret@a:5432,b:5433/risk", "secret", "a,b", "5432,5433"),
        ("postgres://me:x/y,z@a,b.example.com/risk?sslmode=require", "x/y,z", "a,b.example.com", ","),
        ("postgresql://me:p%40ss@[::1]:1,[fe80::2]/risk", "p@ss", "::1,fe80::2", "1,"),
        ("postgresql://me:x,y/z@/risk?host=a,b&port=1,2", "x,y/z", "a,b", "1,2"),
        ("postgresql://me:x,y?z@a/risk", "x,y?z", None, None),
    ],
)
def test_a_url_may_list_several_hosts(url, password, hosts, ports):
    parsed = parse_url(url)
    assert (parsed.username, parsed.password, parsed.database) == ("me", password, "risk")
    assert (parsed.query.get("host"), parsed.query.get("port")) == (hosts, ports)


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@a:x,b/risk", "postgresql://me:hunter2@a/risk?colour=red"])
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(SetupError, match="FOURTELL_DATABASE_URL") as refusal:
        open_database(Settings(database_url=url))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_start_outwaits_a_slow_writer_and_a_call_gives_up_on_it(database, database_url, monkeypatch):
    monkeypatch.setattr("fourtell.db.database.LOCK_WAIT_SECONDS", 0.05)
    starting, serving = Database(database_url), Database(database_url)
    serving.limit_write_wait()
    with ThreadPoolExecutor(1) as pool:
        with database.writing():
            start = pool.submit(starting.ping)
            with pytest.raises(Unavailable):
                serving.ping()
            assert not start.done()
        # The writer that gave up has left no lock behind.
        start.result()
    starting.ping()


@pytest.mark.parametrize("count", [0, 1, 3, 32, 33, 256, 257, 600])
def test_many_rows_and_look_ups_in_few_statements(database, count):
    names = [f"{number} \"ü\\'%s ?" for number in range(count)]
    rows = [
        {"namespace": "n", "signal": "d", "subject": name, "decision_id": name, "time": 2**60 + number}
        for number, name in enumerate(names)
    ]
    query = Query(sa.select(*reviews.c["time", "decision_id"]).where(among(reviews.c.time)))
    blobs = {-number: bytes([0, number % 256] * number) for number in range(count)}
    with database.writing() as connection:
        insert_rows(connection, reviews, rows)
        insert_rows(connection, pages, [{"page": key, "content": content} for key, content in blobs.items()])
        found = query.rows(connection, keys=[2**60 + at for at in range(count) if at % 3 != 1])
        contents = Query(sa.select(pages.c.page, pages.c.content).where(among(pages.c.page)))
        assert {row[0]: row[1] for row in contents.rows(connection, keys=[*blobs, 5])} == blobs
    assert sorted(map(tuple, found)) == [(2**60 + at, name) for at, name in enumerate(names) if at % 3 != 1]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_log_starts_afresh_beside_a_writer_that_never_pauses(database, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LONG_LOG_PAGES", 50)
    store = database.as_sqlite
    store.write_wait_seconds = 0
    copy_log, numbers = store.copy_log, itertools.count()

    def write(rows):
        with database.writing() as connection:
            insert_rows(
                connection, heartbeats, [{"release": "", "slot": next(numbers), "time": 0} for _ in range(rows)]
            )

    def copy_beside_a_writer():
        """The open snapshot keeps the copy from reaching what is written meanwhile."""
        with database.reading() as connection:
            connection.execute(heartbeats.select().limit(1)).all()
            with suppress(Unavailable):
                write(1)
            return copy_log()

    write(50_000)
    monkeypatch.setattr(store, "copy_log", copy_beside_a_writer)
    checkpoints.checkpoint(store)
    write(1)
    assert copy_log() < 10
