"""Upgrades and rollbacks, with made-up later releases. The drill makes one under load."""

import shutil
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
import yaml

import fourtell
from fourtell.core import now_micros
from fourtell.db import migrating, revisions
from fourtell.db.backups import restore
from fourtell.db.database import Database
from fourtell.db.migrating import migrate
from fourtell.db.releases import heartbeats
from fourtell.db.revisions import current_revision
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings
from fourtell_cli.diagnosis import examine
from harness.later_release import CONTRACT, EXPAND_DECISIONS, EXPAND_EVENTS, add_revisions
from harness.needs import ROOT
from harness.processes import wait_for
from tests.support.card import Card

THIS_RELEASE = fourtell.__version__
FAILING = "def upgrade(): op.execute('SELECT no_such_function()')"


@pytest.fixture
def later_release(tmp_path):
    """Within it, this process is that release."""

    @contextmanager
    def as_release(version, *bodies, wait_seconds=0):
        add_revisions(folder := shutil.copytree(revisions._ENVIRONMENT, tmp_path / version), *bodies)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(revisions, "_ENVIRONMENT", folder)
            patch.setattr(fourtell, "__version__", version)
            patch.setattr(migrating, "WAIT_SECONDS", wait_seconds)
            yield
        shutil.rmtree(folder)

    return as_release


def revision_of(database):
    with database.reading() as connection:
        return current_revision(connection)


def age_heartbeats(database):
    with database.writing() as connection:
        connection.execute(heartbeats.update().values(time=now_micros() - 60 * 10**6))


def test_the_release_has_one_number():
    projects = [tomllib.loads((ROOT / name).read_text()) for name in ("pyproject.toml", "client/pyproject.toml")]
    chart = yaml.safe_load((ROOT / "deploy/helm/fourtell/Chart.yaml").read_text())
    numbers = {chart["version"], chart["appVersion"], *(each["project"]["version"] for each in projects)}
    assert numbers == {fourtell.__version__}
    assert f"\n## {fourtell.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_this_release_serves_on_through_an_expansion_and_starts_again_after_it(database, later_release):
    card = Card(database)
    # Enough for PostgreSQL to have prepared its statements.
    before = [card.score(transaction_id=str(number)) for number in range(8)]
    database.ping()
    with later_release("90.0.0", EXPAND_DECISIONS, EXPAND_EVENTS):
        migrate(database)
    database.ping()
    assert card.score(transaction_id="after").decision_id and card.replay(before[0]).identical
    migrate(database)
    assert revision_of(database) == "9001"


def test_a_contraction_waits_for_this_release_to_stop_and_then_shuts_it_out(database, database_url, later_release):
    before = revision_of(database)
    database.ping()
    with later_release("91.0.0", EXPAND_DECISIONS, CONTRACT):
        with pytest.raises(SetupError, match=f"Fourtell {THIS_RELEASE} is serving"):
            migrate(database)
        assert revision_of(database) == before
        age_heartbeats(database)
    with later_release("90.0.0", EXPAND_DECISIONS):
        migrate(database)
        database.ping()
    with later_release("91.0.0", EXPAND_DECISIONS, CONTRACT):
        migrate(database)
    with later_release("90.0.0", EXPAND_DECISIONS):
        migrate(database)
        database.ping()

    with pytest.raises(Unavailable, match=r"needs Fourtell 90\.0\.0"):
        database.ping()
    with pytest.raises(SetupError, match=r"needs Fourtell 90\.0\.0"):
        migrate(database)
    (finding,) = examine(Settings(database_url=database_url), ["store"])
    assert "needs Fourtell 90.0.0" in finding.found and "upgrade" in finding.fix


def test_a_failed_migration_leaves_an_idle_store_as_it_was(database, later_release):
    before = revision_of(database)
    with later_release("90.0.0", CONTRACT, FAILING), pytest.raises((sa.exc.DatabaseError, Unavailable)):
        migrate(database)
    assert revision_of(database) == before
    database.ping()


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_calls_do_not_queue_behind_a_migration_that_waits_for_a_long_read(database, later_release):
    card = Card(database)
    database.ping()
    queued = sa.text("SELECT count(*) FROM pg_locks WHERE relation = 'decisions'::regclass AND NOT granted")
    with later_release("90.0.0", EXPAND_DECISIONS, wait_seconds=120), ThreadPoolExecutor(1) as pool:
        with database.reading() as export:
            export.exec_driver_sql("SELECT count(*) FROM decisions")
            migration = pool.submit(migrate, database)
            wait_for(lambda: export.scalar(queued), "the migration to ask for the table")
            assert card.score().decision_id and not migration.done()
        migration.result()
    assert revision_of(database) == "9000"


@pytest.mark.parametrize("table", ["heartbeats", "decisions"])
def test_the_first_release_is_not_migrated_from_under_its_services(database_url, table, tmp_path, monkeypatch):
    monkeypatch.setattr(migrating, "WAIT_SECONDS", 0)
    database = Database(database_url)
    with zipfile.ZipFile(ROOT / "tests/releases/0.1.0.zip") as release:
        backup = release.extract(f"{database.engine.dialect.name}.backup", tmp_path)
    restore(database, tmp_path / backup)

    def last_write(seconds_ago):
        with database.writing() as connection:
            connection.execute(
                sa.text(f"UPDATE {table} SET time = :time"), {"time": now_micros() - seconds_ago * 10**6}
            )

    last_write(0)
    with pytest.raises(SetupError, match=r"Fourtell 0\.1\.0 is serving"):
        migrate(database)
    assert revision_of(database) == "0005"
    last_write(60)
    migrate(database)
    database.ping()
    database.engine.dispose()
