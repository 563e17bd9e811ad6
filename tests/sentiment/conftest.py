import pytest

from fourtell.registry.archives import keep_bundle
from fourtell_cli.calls import Calls
from fourtell_cli.signals import bundle_for


@pytest.fixture
def calls(database, database_url, monkeypatch):
    """The sentiment service's calls, straight on a store from which the starter has served."""
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    keep_bundle(database, bundle_for("sentiment"), starting=True)
    with Calls("sentiment", "default") as opened:
        yield opened
