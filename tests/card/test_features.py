import itertools
from datetime import UTC, datetime

import pytest

from fourtell.card.v1.card_pb2 import GetFeaturesRequest, RecordRequest
from harness.samples import at, payment
from tests.support.card import Card, request


def features_as_of(card, known_time=None, **fields):
    body = {"payment": payment(**fields), "known_time": known_time}
    return card.call("GetFeatures", GetFeaturesRequest, body).features


def test_a_worked_example(card):
    card.score(amount=100, time=at(days=-10), merchant="Elsewhere", category="travel")
    card.score(amount=20, time=at(hours=-24), merchant="Elsewhere", category="travel")
    card.score(amount=10.1, time=at(hours=-24, microseconds=1), merchant="CORNER  shop", category="travel")
    card.score(amount=5, time=at(hours=-2), merchant="Elsewhere", category="travel", latitude=51.5, longitude=-0.13)
    card.score(amount=999, time=at(seconds=1))
    card.score(amount=999, card_id="another card")

    features = card.score(amount=120, latitude=48.86, longitude=2.35, time_zone="asia/tokyo").features

    expected = {
        "hour": 21,
        "card_count_1h": 0,
        "card_count_24h": 2,
        "card_sum_24h": 15.1,
        "card_mean_24h": 7.55,
        "card_count_7d": 3,
        "card_count_30d": 4,
        "seconds_since_1": 7200,
        "amount_before_2": 10.1,
        "amount_to_habit": 2,
        "new_merchant": 0,
        "new_category": 1,
    }
    assert {name: features[name] for name in expected} == expected
    assert (features["travel_km"], features["travel_kmh"]) == pytest.approx((343, 171.5), abs=1)
    assert not {"card_mean_1h", "amount_before_5", "merchant_fraud_rate_7d"} & features.keys()


@pytest.mark.parametrize("together", [False, True])
def test_the_newest_payment_is_the_last_whatever_the_order_of_arrival(card, together):
    for order in itertools.permutations([1, 2, 3]):
        requests = [request(card_id=str(order), amount=number, time=at(minutes=number)) for number in order]
        for batch in [requests] if together else [[each] for each in requests]:
            card.score_all(batch)
        features = card.score(card_id=str(order), time=at(minutes=11, seconds=30)).features
        assert [features[f"amount_before_{back}"] for back in (1, 2, 3)] == [3, 2, 1]
        assert features["card_sum_10m"] == 5


def test_one_instant_in_three_zones_is_one_time(card):
    for time in ("2024-03-04T12:00:00Z", "2024-03-04T21:00:00+09:00"):
        card.score(time=time)
    features = card.score(time="2024-03-04T04:00:00-08:00").features
    assert (features["card_count_10m"], features["seconds_since_2"], features["hour"]) == (2, 0, 4)


def test_facts_learned_later_do_not_change_an_earlier_reading(card):
    card.score(transaction_id="old", time=at(days=-9))
    then = datetime.now(UTC).isoformat()
    before = dict(features_as_of(card, then))
    card.call("Record", RecordRequest, {"items": [payment(transaction_id="late", time=at(hours=-1))]})
    card.label(transaction_id="old", fraud=True)

    assert features_as_of(card, then) == before
    assert (before["card_count_30d"], before["merchant_fraud_rate_7d"]) == (1, 0)
    now = features_as_of(card, datetime.now(UTC).isoformat())
    assert (now["card_count_30d"], now["merchant_fraud_rate_7d"], now["card_frauds"]) == (2, 1, 1)


def test_a_revised_label_stops_counting_against_the_merchant(card):
    for number in range(4):
        card.score(transaction_id=str(number), card_id=str(number), time=at(days=-9))
    assert card.label(transaction_id="0", fraud=True, source="chargeback").added
    assert not card.label(transaction_id="0", fraud=True, source="chargeback").added
    assert card.score().features["merchant_fraud_rate_7d"] == 0.25
    assert card.label(transaction_id="0", fraud=False, source="chargeback reversal").added
    assert card.score().features["merchant_fraud_rate_7d"] == 0


def test_namespaces_share_nothing(database):
    ours, theirs = Card(database), Card(database, namespace="staging")
    ours.score(transaction_id="1")
    reply = theirs.score(transaction_id="1", amount=7)
    assert reply.features["card_count_24h"] == 0
    assert theirs.label(decision_id=ours.score().decision_id, fraud=True).error.reason == "NOT_FOUND"


def test_history_follows_a_model_into_another_currency(database, own_model, monkeypatch):
    monkeypatch.setenv("FOURTELL_CARD_RATES", '{"eur": 1.25}')
    dollars, euros = Card(database), Card(database, own_model)
    assert dollars.score(amount=100, currency="EUR").features["amount"] == 125
    dollars.score(amount=50, currency="usd")
    dollars.score(amount=5000, currency="JPY")
    features = euros.score(amount=1, currency="EUR").features
    assert (features["card_count_1h"], features["card_sum_1h"], features["card_mean_1h"]) == (3, 140, 70)
    assert dollars.score().features["card_sum_1h"] == 176.25
