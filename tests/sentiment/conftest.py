import pytest

from fourtell_cli.calls import calls_to
from fourtell_cli.signals import bundle_for
from tests.support.store import make_active


@pytest.fixture
def calls(database, database_url, monkeypatch):
    """The sentiment service's calls, straight on a store from which the starter has served."""
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    make_active(database, bundle_for("sentiment"))
    with calls_to("sentiment", "default") as opened:
        yield opened
