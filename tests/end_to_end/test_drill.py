"""The short form of the drill. Missed deadlines, and how soon service resumes, are judged by its long form."""

import subprocess

import pytest

from harness.drill.audit import NEVER, audit
from harness.drill.callers import Call
from harness.drill.drills import on_a_full_disk, on_postgresql
from tests.support.card import Card


def test_no_fault_loses_or_repeats_a_decision_and_an_upgrade_fails_no_call(tmp_path):
    *faults, books = on_postgresql(tmp_path, calls=0, hold_seconds=0.3, replicas=1)
    assert [each for each in faults if each["needless_errors"]] == []
    assert all(each["failed"] for each in faults if "failover" in each["fault"])
    assert [books[name] for name in NEVER] == [0] * len(NEVER) and books["by_fallback"] > 0
    assert len(books["calls"]) == 4


def test_a_full_disk_refuses_calls_loses_nothing_and_passes(tmp_path):
    try:
        fault, books = on_a_full_disk(tmp_path)
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("needs the right to mount a tmpfs")
    assert fault["failed"] and [books[name] for name in NEVER] == [0] * len(NEVER)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_audit_finds_a_lost_decision_and_a_doubled_one(database, database_url):
    card = Card(database)
    calls = [Call("card", name, 0, 0, {"decision_id": card.score(transaction_id=name).decision_id}) for name in "ab"]
    assert not any(audit(calls, database_url)[name] for name in NEVER)
    with database.writing() as connection:
        (request,) = connection.exec_driver_sql("SELECT request FROM decisions LIMIT 1").one()
        connection.exec_driver_sql("UPDATE decisions SET request = ?", (request,))
    books = audit(calls, database_url)
    assert books["acknowledged_but_not_stored"] == 1 and books["stored_twice"] > 0
