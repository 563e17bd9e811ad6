import pytest

from harness.processes import fourtell
from tests.support.card import Card, simulated_payments


@pytest.fixture
def card(database):
    return Card(database)


@pytest.fixture(scope="session")
def labelled_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("payments") / "payments.csv"
    simulated_payments().write_csv(path)
    return path


@pytest.fixture(scope="session")
def own_model(labelled_file):
    """A user's model, in euros."""
    out = labelled_file.with_name("model")
    fourtell(
        "train",
        "card",
        labelled_file,
        "--set=currency=EUR",
        "--set=trees=150",
        "--out",
        out,
        home=out.with_name("home"),
    )
    return out
