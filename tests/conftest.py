import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from fourtell.db.database import Database
from fourtell.db.schema import open_database
from fourtell.settings import Settings
from fourtell_cli.signals import bundle_for
from harness.needs import data_folder
from harness.postgres import running_postgres
from harness.triton import running_triton

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """No test reads the user's settings, or writes to the user's home folder."""
    for name in list(os.environ):
        if name.startswith("FOURTELL_") and not name.startswith("FOURTELL_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("FOURTELL_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def data():
    return data_folder()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def triton_url(tmp_path_factory):
    with running_triton(tmp_path_factory.mktemp("triton")) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def empty_sqlite_store(tmp_path_factory):
    empty = Settings(home=tmp_path_factory.mktemp("empty"), database_url=None)
    open_database(empty).engine.dispose()
    return empty.database_file


@pytest.fixture
def database(database_url, empty_sqlite_store):
    if database_url.startswith("sqlite") and not (file := Database(database_url).file).exists():
        # Far quicker than running every migration again.
        shutil.copy(empty_sqlite_store, file)
    opened = open_database(Settings(database_url=database_url))
    yield opened
    opened.engine.dispose()


@pytest.fixture
def variant(tmp_path):
    """Makes a copy of a starter whose log-odds are moved by `shift`, and whose classes may be swapped."""

    def make(signal_name, shift=1.0, reverse=False):
        folder = shutil.copytree(bundle_for(signal_name).path, tmp_path / f"{signal_name}-{shift}-{reverse}")
        manifest = json.loads((folder / "manifest.json").read_text())
        bias = (manifest["calibration"]["bias"] * len(manifest["labels"]))[: len(manifest["labels"])]
        manifest["calibration"]["bias"] = [*bias[:-1], bias[-1] + shift]
        manifest["labels"] = manifest["labels"][::-1] if reverse else manifest["labels"]
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return bundle_for(signal_name, folder)

    return make
