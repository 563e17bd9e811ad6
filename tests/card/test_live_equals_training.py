"""Random histories go through the live service, and through training's path from the store's export."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest

from fourtell.card.v1.card_pb2 import GetFeaturesRequest
from fourtell.card.v1.policy_pb2 import Policy
from fourtell.core import Caller
from fourtell.feature_store.features import DAY
from fourtell.messages import to_json
from fourtell_card.features.definitions import FEATURE_NAMES
from fourtell_card.features.stored import WINDOWS
from fourtell_card.files.reading import read_payments
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import Scorer
from fourtell_card.store.export import export
from fourtell_cli.signals import local_model
from harness.samples import at
from tests.support.card import Card, declarations, request

_GAPS = [0, 0, 1, 1, *(length + nudge for length in WINDOWS.values() for nudge in (-1, 0, 1)), 8 * DAY, 43 * DAY]
DECLARED = [
    {"name": "store_count", "entity": "store", "aggregate": "count", "window": "24h"},
    {"name": "store_frauds", "entity": "store", "aggregate": "sum", "of": "amount", "flag": "fraud"},
    {"name": "small", "entity": "ip", "aggregate": "count", "window": "1h", "where": "amount < 2 || merchant == 'X'"},
    {"name": "baskets", "entity": "customer", "aggregate": "sum", "of": "attributes.basket", "window": "7d"},
    {"name": "usual", "entity": "merchant", "aggregate": "mean", "of": "amount", "window": "30d"},
    {"name": "devices", "entity": "customer", "aggregate": "distinct", "of": "device", "window": "3d"},
    {"name": "categories", "entity": "email", "aggregate": "distinct", "of": "category"},
    {"name": "device_age", "entity": "device", "aggregate": "first_seen"},
    {"name": "with_device", "entity": "customer", "aggregate": "first_seen", "of": "device"},
    {"name": "bin_idle", "entity": "bin", "aggregate": "last_seen", "window": "30d"},
]


def random_requests(rng, count):
    """Each time is a tie with an earlier one, or lies on or beside a window's edge from it, on either side."""
    times = [0]
    for number in range(count):
        times.append(rng.choice(times[-6:]) + rng.choice([1, 1, -1]) * rng.choice(_GAPS))
        placed = rng.random() < 0.6
        yield request(
            transaction_id=str(number),
            card_id=rng.choice("aaabc"),
            amount=rng.choice([0, 0.1, 19.99, rng.randrange(100_000) / 100, -5]),
            currency=rng.choice(["", "", "USD", "EUR", "JPY"]),
            time=at(microseconds=times[-1]),
            merchant=rng.choice(["", "x", "X", "y"]),
            category=rng.choice(["", "home", "travel"]),
            latitude=rng.uniform(-90, 90) if placed else None,
            longitude=rng.uniform(-180, 180) if placed else None,
            time_zone=rng.choice(["", "Asia/Kolkata", "America/New_York"]),
            explain=True,
            customer_id=rng.choice(["", "ann", "ANN", "bob"]),
            device_id=rng.choice(["", "d1", "d2"]),
            ip=rng.choice(["", "10.0.0.1", "2001:db8::1", "2001:DB8::ffff"]),
            email=rng.choice(["", "a@example.com", "b@example.com"]),
            bin=rng.choice(["", "411111", "551792"]),
            entities={"store": rng.choice(["", "1", "2"])},
            attributes={"basket": rng.choice([None, 1, 2.5, "7", "many"])},
        )


def play(card, rng, requests):
    """In batches of all sizes, with labels and revisions between them."""
    replies = []
    while len(replies) < len(requests):
        replies += card.score_all(requests[len(replies) : len(replies) + rng.choice([1, 1, 2, 7, 20])])
        for _ in range(rng.randrange(4)):
            card.label(transaction_id=str(rng.randrange(len(replies))), fraud=rng.random() < 0.7)
            outcome = rng.choice(["OUTCOME_DECLINED", "OUTCOME_DECLINED", "OUTCOME_AUTHORISED"])
            card.report(transaction_id=str(len(replies) - 1 - rng.randrange(min(2, len(replies)))), outcome=outcome)
    return [(sent, reply) for sent, reply in zip(requests, replies, strict=True) if sent.amount >= 0]


@pytest.fixture(autouse=True)
def rates(monkeypatch):
    monkeypatch.setenv("FOURTELL_CARD_RATES", '{"EUR": 1.0837}')


def test_live_features_and_scores_equal_trainings(database):
    card, scorer, varied = Card(database), Scorer(local_model("card")), set()
    card.declare(*DECLARED)
    for seed in range(8):
        rng, card.caller = random.Random(seed), Caller(f"seed-{seed}")
        live = play(card, rng, list(random_requests(rng, 90)))

        table = export(database, card.caller.namespace, dispute_days=0)
        _, feature_batch = read_payments(table, "USD", ["attributes.basket"]).feature_batch(7, declarations(*DECLARED))
        for row, (_, reply) in enumerate(live):
            assert dict(reply.features) == feature_batch.named(row), (seed, row)
        scores = [reply.fraud_probability if not reply.not_assessed else np.nan for _, reply in live]
        assert scores == pytest.approx(
            scorer.score(feature_batch, CompiledPolicy(Policy())).probability.tolist(), abs=1e-5, nan_ok=True
        )
        varied |= {name for _, reply in live for name, value in reply.features.items() if value}
    assert varied == {*FEATURE_NAMES, *(each["name"] for each in DECLARED)}


@pytest.mark.parametrize("seed", range(2))
def test_windows_equal_a_plain_count(card, seed):
    rng = random.Random(seed)
    live = play(card, rng, list(random_requests(rng, 80)))
    for position, (sent, reply) in enumerate(live):
        for window, length in WINDOWS.items():
            inside = [
                earlier
                for earlier, _ in live[:position]
                if earlier.card_id == sent.card_id
                and 0 <= sent.time.ToMicroseconds() - earlier.time.ToMicroseconds() < length
            ]
            spent = sum(earlier.amount * {"EUR": 1.0837, "JPY": 0}.get(earlier.currency, 1) for earlier in inside)
            assert reply.features[f"card_count_{window}"] == len(inside)
            assert reply.features[f"card_sum_{window}"] == pytest.approx(spent, abs=0.02)


def test_a_reading_as_of_any_moment_equals_what_was_seen_then(card):
    rng, seen = random.Random(5), []
    for number, sent in enumerate(random_requests(rng, 60)):
        moment = datetime.now(UTC)
        if (reply := card.score_all([sent])[0]).features:
            seen.append((sent, moment, reply))
        card.label(transaction_id=str(rng.randrange(number + 1)), fraud=rng.random() < 0.7)
    for sent, moment, reply in seen:
        body = {"payment": to_json(sent), "known_time": moment.isoformat()}
        assert card.call("GetFeatures", GetFeaturesRequest, body).features == reply.features
