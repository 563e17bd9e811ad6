from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fourtell.errors import SetupError
from fourtell.settings import Settings
from fourtell.store.database import metadata
from fourtell.store.schema import VERSION_TABLE, open_database
from fourtell.store.turns import turn_to_write
from tests.support.needs import ROOT
from tests.support.processes import fourtell, free_port


def test_the_migrations_build_the_tables_that_the_code_declares(database):
    for path in (*ROOT.glob("services/*/**/*.py"), *ROOT.glob("shared/fourtell/store/*.py")):
        if "sa.Table(" in path.read_text():
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts[1:]))
    with database.reading() as connection:
        assert (
            compare_metadata(MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}), metadata)
            == []
        )


def test_processes_that_start_together_migrate_once(database_url, tmp_path):
    def create(name):
        return fourtell("keys", "create", name, home=tmp_path, FOURTELL_DATABASE_URL=database_url).stdout

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(create, "abc"))) == 3


def test_a_newer_releases_database_is_left_alone(database, database_url):
    with database.writing() as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        open_database(Settings(database_url=database_url))


def test_a_database_that_cannot_be_reached_is_named_without_its_password():
    with pytest.raises(SetupError, match="cannot open the database risk") as refusal:
        open_database(Settings(database_url=f"postgresql://user:hunter2@127.0.0.1:{free_port()}/risk"))
    assert "hunter2" not in str(refusal.value)


def test_a_writer_gives_up_on_one_that_is_stuck_and_leaves_no_lock_behind(tmp_path):
    with turn_to_write(tmp_path / "db", 1), pytest.raises(TimeoutError), turn_to_write(tmp_path / "db", 0.05):
        pass
    with turn_to_write(tmp_path / "db", 30):
        assert (tmp_path / "db-turn").exists()
