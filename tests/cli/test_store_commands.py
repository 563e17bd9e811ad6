import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fourtell.card.v1.card_pb2 import GetDecisionRequest
from fourtell.core import now_micros
from fourtell.db.schema import open_database
from fourtell.errors import Conflict, InvalidInput, NotFound, SetupError
from fourtell.feature_store.features import DAY
from fourtell.settings import Settings
from fourtell_cli.main import app
from harness.processes import free_port
from harness.samples import NOON, at
from tests.support.card import Card, request
from tests.support.commands import run
from tests.support.store import every_row, row_counts

TODAY = (now_micros() - round(NOON.timestamp() * 1e6)) // DAY


@pytest.fixture
def card(database, database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    return Card(database)


def age(database, days):
    """As if everything had been stored that long ago."""
    with database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE decisions SET time = time - {days * DAY}")
        connection.exec_driver_sql("UPDATE feature_events SET known_time = time")


def test_pruning_changes_no_feature(card, database, database_url, tmp_path):
    whole = Card(open_database(Settings(database_url=f"sqlite:///{tmp_path}/whole.db")))
    days = {"busy": range(400, 0, -3), "quiet": range(400, 200, -10)}
    history = [
        request(
            card_id=name,
            time=at(days=TODAY - back),
            amount=back,
            merchant=f"m{back % 4}",
            transaction_id=f"{name}{back}",
        )
        for name in days
        for back in days[name]
    ]
    for each in (card, whole):
        each.score_all(history)
        each.label(transaction_id="busy7", fraud=True)
    age(database, 200)
    recent = card.score(card_id="other")
    with pytest.raises(InvalidInput, match="at least 91"):
        run("store", "prune", "--keep-days=60")
    run("store", "prune", "--keep-days=100")
    counts = row_counts(database_url)
    assert counts["decisions"] == 1 and counts["feature_events"] < len(history) / 2
    assert json.loads(run("replay", recent.decision_id, "--format=json").stdout)["decisions"][0]["identical"]
    repeat, mate = card.score_all([history[len(days["busy"]) - 1], request(card_id="mate")])
    assert (repeat.error.reason, row_counts(database_url)["decisions"]) == ("CONFLICT", 2) and mate.decision_id
    for name, back in [("busy", 0), ("quiet", 0), ("busy", 20), ("busy", -1)]:
        asked = {"card_id": name, "time": at(days=TODAY - back, hours=1), "merchant": "m3"}
        assert card.score(**asked).features == whole.score(**asked).features


def test_erasing_a_card_leaves_no_trace_of_it_and_the_others_whole(card, database, database_url):
    kept = card.score(card_id="kept")
    gone = [
        card.score(card_id="gone", merchant="Secret Clinic", amount=900 + step, time=at(hours=step))
        for step in range(12)
    ]
    card.label(decision_id=gone[0].decision_id, fraud=True)
    hashed = card.call("GetDecision", GetDecisionRequest, {"decision_id": gone[0].decision_id}).payment.card_id[7:]
    assert "Erased 12" in CliRunner().invoke(app, ["card", "erase"], input="gone\n").stdout
    left = str(every_row(database_url)).lower()
    if database.is_sqlite:
        left += "".join(
            str(path.read_bytes()) for path in Path(database.engine.url.database).parent.glob("test.db*")
        ).lower()
    assert not any(trace in left for trace in (hashed, "secret clinic", *(each.decision_id for each in gone)))
    assert card.call("GetDecision", GetDecisionRequest, {"decision_id": kept.decision_id})
    again = card.score(card_id="gone", merchant="Secret Clinic", time=at(hours=13)).features
    assert (again["card_count_30d"], again["new_merchant"], again["card_frauds"]) == (0, 1, 0)
    assert isinstance(CliRunner().invoke(app, ["card", "erase"], input="never seen\n").exception, NotFound)


def test_a_backup_restores_whole_and_never_over_data(card, database, database_url, tmp_path, monkeypatch, request):
    decision = card.score()
    run("store", "backup", backup := tmp_path / "backup")
    for command in ("backup", "restore"):
        with pytest.raises(Conflict):
            run("store", command, backup)
    fresh = (
        f"sqlite:///{tmp_path}/fresh.db" if database.is_sqlite else request.getfixturevalue("postgres").new_database()
    )
    monkeypatch.setenv("FOURTELL_DATABASE_URL", fresh)
    (cut := tmp_path / "cut").write_bytes(backup.read_bytes()[: backup.stat().st_size // 2])
    with pytest.raises((InvalidInput, SetupError)):
        run("store", "restore", cut)
    run("store", "restore", backup)
    assert every_row(fresh) == every_row(database_url) and backup.stat().st_mode & 0o077 == 0
    assert json.loads(run("replay", decision.decision_id, "--format=json").stdout)["decisions"][0]["identical"]


def test_doctor_names_each_broken_hop_and_its_fix(card, monkeypatch):
    nowhere = f"127.0.0.1:{free_port()}"
    broken = {f"{name}_ADDRESS": nowhere for name in ("CARD", "PONZI", "SENTIMENT", "SARCASM")}
    broken |= {"TRITON_URL": nowhere, "URL": f"http://{nowhere}", "HASH_KEY": "x" * 32, "API_KEY": "unknown"}
    for name, value in broken.items():
        monkeypatch.setenv(f"FOURTELL_{name}", value)
    done = CliRunner().invoke(app, ["doctor", "--format=json"], catch_exceptions=False)
    fixes = {hop["hop"]: hop["fix"] for hop in json.loads(done.stdout)["hops"]}
    assert done.exit_code == 1 and not fixes.pop("store") and all(fixes.values())
    assert "FOURTELL_TRITON_URL" in fixes["triton"] and {"hashing key", "API key", "gateway", "card"} <= fixes.keys()
