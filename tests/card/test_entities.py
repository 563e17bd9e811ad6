"""Fraud that is seen across cards: entities, outcomes and erasure."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import polars as pl
import pytest
from typer.testing import CliRunner

from fourtell.card.v1.card_pb2 import OUTCOME_DECLINED, EraseRequest, GetDecisionRequest
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from fourtell.db.database import lock
from fourtell.feature_store.features import MOST_DISTINCT
from fourtell_card.scorer import Scorer
from fourtell_card.store.export import export
from fourtell_cli.main import app
from harness.samples import at, payment
from tests.support.card import Card, request, rule
from tests.support.commands import report, run, scored
from tests.support.store import every_row, row_counts

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
IDS = {"customer_id": "Cus_9", "device_id": "Dev_7", "ip": "203.0.113.9", "email": "Ann@Example.com", "bin": "551792"}


@on_sqlite
@pytest.mark.parametrize("seconds_apart", [1, 60, 300])
def test_two_hundred_cards_from_one_device_are_held(card, seconds_apart):
    shared = {name: IDS[name] for name in ("ip", "device_id", "email")}
    requests = [
        request(card_id=f"card {n}", amount=20, time=at(seconds=n * seconds_apart), explain=True, **shared)
        for n in range(200)
    ]
    replies = card.score_all(requests)
    assert sum(reply.action != ACTION_APPROVE for reply in replies) >= 190
    assert replies[-1].fraud_probability > 10 * replies[0].fraud_probability
    assert (replies[-1].features["ip_count_24h"], replies[-1].features["ip_cards_24h"]) == (199, MOST_DISTINCT)


def test_ids_are_normalised_and_kept_only_as_hashes(card, database_url):
    first = card.score(**IDS | {"ip": "2001:db8:1:2::5"}, entities={"store": "Kiosk Nine"})
    again = {name: f" {value.upper()}" for name, value in IDS.items()} | {"ip": "2001:DB8:1:2:ffff::1"}
    features = card.score(card_id="another", amount=1, **again).features
    for kind in ("customer", "device", "ip", "email", "bin"):
        assert [features[f"{kind}_{name}_1h"] for name in ("count", "sum", "cards")] == [1, 42.5, 1]
    assert (features["new_device"], card.score(**IDS).features["new_device"]) == (1, 0)
    assert card.score(ip="2001:db8:1:3::5").features["ip_count_1h"] == 0
    assert card.score(ip="::ffff:203.0.113.9").features["ip_count_1h"] == 1
    assert "ip_count_1h" not in card.score().features

    stored = str(every_row(database_url)).lower()
    assert not any(text in stored for text in ("cus_9", "dev_7", "2001:db8", "203.0.113", "example.com", "kiosk nine"))
    assert card.replay(first).identical
    assert card.score(entities={"card": "x"}).error.field == "entities"


def test_declines_and_frauds_count_against_every_entity(card):
    for number in range(3):
        card.score(transaction_id=str(number), card_id=str(number), **IDS)
        assert card.report(transaction_id=str(number), outcome="OUTCOME_DECLINED").added
    assert not card.report(transaction_id="0", outcome="OUTCOME_DECLINED").added
    assert card.report(transaction_id="1", outcome="OUTCOME_AUTHORISED").added
    assert card.report(transaction_id="none", outcome="OUTCOME_CANCELLED").error.reason == "NOT_FOUND"
    card.label(transaction_id="1", fraud=True)
    features = card.score(card_id="0", **IDS).features
    assert [features[name] for name in ("device_declines_10m", "card_declines_1h", "email_frauds")] == [2, 1, 1]
    (outcome,) = card.call("GetDecision", GetDecisionRequest, {"transaction_id": "0"}).outcomes
    assert outcome.outcome == OUTCOME_DECLINED


@on_sqlite
def test_a_payment_is_only_presumed_good_if_it_went_ahead(card, database):
    card.set_policy(rules=[rule("amount == 7", "ACTION_CHALLENGE")])
    cases = [(5, [], 0), (5, ["DECLINED"], None), (5, ["AUTHORISED", "CANCELLED"], None), (7, [], None)]
    cases += [(7, ["3DS_FAILED"], None), (7, ["3DS_PASSED", "AUTHORISED"], 0)]
    for number, (amount, outcomes, _) in enumerate(cases):
        card.score(transaction_id=str(number), card_id=str(number), amount=amount)
        for outcome in outcomes:
            card.report(transaction_id=str(number), outcome=f"OUTCOME_{outcome}")
    assert export(database, "default", 90).frame["label"].to_list() == [label for _, _, label in cases]


def test_any_entity_can_be_erased(card, database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    gone = [card.score(card_id=name, **IDS) for name in "ab"] + [card.score(amount=-5, email=IDS["email"])]
    gone.append(card.score(entities={"store": "9"}))
    kept = card.score(card_id="a", ip=IDS["ip"], time=at(minutes=1))
    assert card.call("Erase", EraseRequest, {"entity": "email", "id": "ann@example.COM"}).payments == 3
    assert "Erased 1 " in CliRunner().invoke(app, ["card", "erase", "--entity=store"], input="9\n").stdout
    left = str(every_row(database_url))
    assert kept.decision_id in left and not any(reply.decision_id in left for reply in gone)
    features = card.score(card_id="a", time=at(minutes=2), **IDS).features
    expected = {"ip_count_1h": 1, "device_count_1h": 0, "card_count_1h": 1, "new_device": 1, "new_merchant": 0}
    assert {name: features[name] for name in expected} == expected


@pytest.mark.parametrize("shared", ["customer_id", "device_id", "ip", "email"])
def test_simultaneous_payments_on_two_replicas_each_see_the_ones_before(database, shared):
    replicas, name = [Card(database), Card(database)], shared.removesuffix("_id") + "_count_1h"

    def send(replica):
        def batch():
            fields = {"time": None, "bin": "411111", "explain": True, shared: "one"}
            return [request(card_id=uuid4().hex, **fields) for _ in range(5)]

        return [reply.features[name] for _ in range(8) for reply in replica.score_all(batch())]

    with ThreadPoolExecutor(2) as pool:
        assert sorted(count for counts in pool.map(send, replicas) for count in counts) == list(range(80))
    assert replicas[0].score(time=None, bin="411111").features["bin_count_1h"] == 80


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_busy_key_never_waits_for_another_replica(card, database, database_url):
    card.score(bin="411111")
    with database.writing() as other_replica:
        lock(other_replica, "card streams")
        other_replica.exec_driver_sql("SELECT 1 FROM feature_pages FOR UPDATE")
        counts = [card.score(card_id=name, bin="411111").features["bin_count_1h"] for name in "ab"]
    assert counts == [1, 2] and row_counts(database_url)["feature_pending"] == 4
    assert [card.score(bin="411111").features["bin_count_1h"] for _ in range(2)] == [3, 4]
    assert row_counts(database_url)["feature_pending"] == 0


@on_sqlite
def test_sqlite_is_free_while_a_batch_is_scored_and_the_answer_is_still_exact(database, monkeypatch):
    card, other, score, interruptions = Card(database), Card(database), Scorer.score, [1]

    def score_beside_another_writer(*arguments):
        if interruptions and interruptions.pop():
            other.score()
        return score(*arguments)

    monkeypatch.setattr(Scorer, "score", score_beside_another_writer)
    assert card.score().features["card_count_1h"] == 1


@on_sqlite
def test_a_file_gives_entities_and_declines_and_backfill_keeps_what_is_read(card, database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    rows = [
        payment(card_id=str(n), time=at(minutes=n), label=0, explain=True)
        | {"IP Address": "10.0.0.1", "payment_outcome": "Declined", "billing_city": "Paris" if n else "Oslo"}
        for n in range(4)
    ]
    pl.DataFrame(rows).write_csv(path := tmp_path / "past.csv")
    last = scored("card", path)[-1]["features"]
    assert (last["ip_cards_1h"], last["ip_declines_1h"]) == (3, 3)

    card.set_policy(rules=[rule("attributes.billing_city == 'Paris'")])
    run("card", "backfill", path)
    assert card.score(ip="10.0.0.1", time=at(minutes=5)).features["ip_declines_1h"] == 4
    assert report("backtest")["lists_and_rules"][0]["payments"] == 3


def test_an_accent_may_be_part_of_its_letter_or_follow_it(card):
    card.score(merchant="Cafe\u0301", email="zoe\u0308@example.com")
    features = card.score(merchant="Café", email="zoë@example.com").features
    assert (features["new_merchant"], features["email_count_1h"]) == (0, 1)
    for policy in ({"block": {"merchants": ["CAFÉ"]}}, {"rules": [rule("merchant == 'café'")]}):
        card.set_policy(**policy)
        assert card.score(merchant="Cafe\u0301").action == ACTION_DECLINE
