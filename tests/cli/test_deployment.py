"""A command reaches the deployment that the settings name, or refuses."""

import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from harness.processes import COMMAND, environment, fourtell, wait_for
from harness.samples import payment
from tests.support.deployment import deployment


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    with deployment("card", tmp_path_factory.mktemp("server")) as deployed:
        yield deployed


@pytest.fixture
def laptop(card, tmp_path):
    """Runs a command with another home folder, and only the gateway's URL."""

    def run(*arguments, **variables):
        settings = {"FOURTELL_URL": card.http.base_url} | variables
        return fourtell(*arguments, home=tmp_path / "laptop", check=False, **settings)

    (tmp_path / "past.csv").write_text("transaction_id,card_id,amount,time\nold,c,5,2024-01-01 10:00\n")
    return run


def test_a_policy_and_labels_go_through_the_gateway(card, laptop, tmp_path):
    (tmp_path / "policy.yaml").write_text("block: {merchants: [Bad Shop]}")
    assert laptop("card", "set-policy", tmp_path / "policy.yaml").stdout == "Policy 1 is in force.\n"
    assert card.call("score", payment(transaction_id="t1", merchant="Bad Shop"))["action"] == "ACTION_DECLINE"
    assert "Bad Shop" in laptop("card", "get-policy").stdout

    (tmp_path / "labels.csv").write_text("transaction_id,fraud\nunknown,1\nt1,1\n")
    labelled = laptop("card", "label", tmp_path / "labels.csv")
    assert labelled.returncode == 1 and "row 2, no stored payment" in labelled.stderr
    assert card.call("get-decision", {"transaction_id": "t1"})["labels"][0]["fraud"]
    assert "the key decides" in laptop("card", "get-policy", "--namespace=staging").stderr
    assert not (tmp_path / "laptop").exists()


def test_a_command_that_needs_the_store_takes_only_the_gateways_own(card, laptop, tmp_path):
    commands = (
        ["card", "backfill", tmp_path / "past.csv"],
        ["keys", "create", "shop"],
        ["store", "migrate"],
        ["adapt", "--once"],
    )
    for command in commands:
        assert "holds no Fourtell store" in laptop(*command).stderr, command
    assert not (tmp_path / "laptop").exists()

    assert "Created a new store" in laptop("store", "migrate", FOURTELL_URL=None).stderr
    assert "is not the store of" in laptop(*commands[0]).stderr
    card.command(*commands[0], FOURTELL_URL=card.http.base_url)
    assert (
        card.call("record", {"items": [payment(transaction_id="old")]})["results"][0]["error"]["reason"] == "CONFLICT"
    )


@pytest.mark.parametrize(
    "command",
    [
        ["keys", "list"],
        ["models", "list"],
        ["card", "get-policy"],
        ["backtest"],
        ["store", "prune"],
        ["store", "backup", "copy"],
    ],
)
def test_a_command_that_only_reads_creates_no_store(command, tmp_path):
    done = fourtell(*command, home=tmp_path / "home", check=False)
    assert "holds no Fourtell store" in done.stderr and not (tmp_path / "home").exists()


def test_a_killed_backup_leaves_nothing(tmp_path):
    fourtell("store", "migrate", home=tmp_path)
    with closing(sqlite3.connect(tmp_path / "fourtell.db")) as connection:
        connection.execute("CREATE TABLE filler AS SELECT zeroblob(400000000) AS content")
    (folder := tmp_path / "backups").mkdir()
    with psutil.Popen(
        [*COMMAND, "store", "backup", folder / "copy"], env=environment(tmp_path), stdout=subprocess.DEVNULL
    ) as process:
        wait_for(lambda: process.io_counters().write_chars > 20_000_000, "the copy to begin")
        process.kill()
    assert process.returncode == -9 and list(folder.iterdir()) == []
