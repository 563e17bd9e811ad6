import random
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest
import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import RecordRequest, ScoreBatchRequest
from fourtell.feature_store.tables import events
from harness.processes import AUTHORISED, send_signal, service, wait_for
from harness.samples import at, payment
from tests.support.card import Card, request


def stored(database):
    with database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(events))


def test_a_repeat_gets_the_first_decision_even_after_a_restart(database):
    first = Card(database).score(transaction_id="1", explain=False, time=None)
    restarted = Card(database)
    assert restarted.score(transaction_id="1", explain=False, time=None) == first
    explained = restarted.score(transaction_id="1", time=None)
    assert (explained.decision_id, explained.features["card_count_24h"]) == (first.decision_id, 0)
    assert explained.reasons
    assert stored(database) == 1


@pytest.mark.parametrize("change", [{"amount": 1}, {"card_id": "2"}, {"time": at(seconds=1)}, {"attributes": {"a": 1}}])
def test_a_reused_id_is_a_conflict_within_a_batch_and_across_calls(card, database, change):
    same, other = request(transaction_id="1"), request(transaction_id="1", **change)
    first, repeat, reused = card.score_all([same, same, other])
    assert first == repeat
    assert reused.error.reason == card.score_all([other])[0].error.reason == "CONFLICT"
    assert stored(database) == 1


def test_a_recorded_payment_counts_once_and_can_still_be_scored(card):
    def record(**fields):
        return card.call("Record", RecordRequest, {"items": [payment(**fields)]}).results[0]

    card.score(transaction_id="scored")
    assert not record(transaction_id="scored").added
    assert record(transaction_id="timed out").added
    assert record(transaction_id="timed out", amount=1).error.reason == "CONFLICT"
    assert record().error.field == "transaction_id"

    late = card.score(transaction_id="timed out")
    assert late.features["card_count_24h"] == 1
    assert card.score(transaction_id="timed out").decision_id == late.decision_id
    assert card.score().features["card_count_24h"] == 2


@pytest.fixture
def replicas(database_url, tmp_path):
    with (
        service("card", tmp_path, FOURTELL_DATABASE_URL=database_url) as one,
        service("card", tmp_path, FOURTELL_DATABASE_URL=database_url) as two,
    ):
        yield one, two


def test_two_replicas_under_simultaneous_calls(replicas, database):
    attack = [request(transaction_id=f"attack-{number}", amount=1, explain=True) for number in range(200)]
    sends = [(sent, replica) for sent in attack for replica in replicas]
    random.Random(0).shuffle(sends)
    calls = [(sent.transaction_id, replica.stub.Score.future(sent, metadata=AUTHORISED)) for sent, replica in sends]
    answers = {(key, call.result().decision_id, call.result().features["card_count_24h"]) for key, call in calls}
    assert sorted(count for _, _, count in answers) == list(range(200))
    assert stored(database) == 200

    def overlapping(seed):
        """The same cards, merchants and ids in another order; an id's card differs from batch to batch."""
        rng = random.Random(seed)
        items = [
            request(
                transaction_id=f"{seed // 2}-{number}", card_id=str(rng.randrange(400)), merchant=str(rng.randrange(9))
            )
            for number in rng.sample(range(30), 30)
        ]
        return replicas[seed % 2].stub.ScoreBatch(ScoreBatchRequest(items=items), metadata=AUTHORISED).results

    with ThreadPoolExecutor(2) as pool:
        reasons = {result.error.reason for results in pool.map(overlapping, range(30)) for result in results}
    assert reasons == {"", "CONFLICT"}
    assert stored(database) == 200 + 15 * 30
    assert not any("the store failed" in replica.log.read_text() for replica in replicas)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_frozen_replica_loses_its_locks(replicas, database_url):
    frozen, healthy = replicas
    healthy.stub.Score(request(), metadata=AUTHORISED)
    with psycopg.connect(database_url) as blocker:
        # Holds the replica in mid-transaction, after it has locked the card, until it is frozen.
        blocker.execute("LOCK TABLE card_policies")
        stuck = frozen.stub.Score.future(request(transaction_id="stuck"), metadata=AUTHORISED)
        wait_for(lambda: blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone(), "the replica to wait")
        send_signal(workers := psutil.Process(frozen.process.pid).children(), signal.SIGSTOP)
    try:
        reply = healthy.stub.Score(request(explain=True), metadata=AUTHORISED)
    finally:
        send_signal(workers, signal.SIGCONT)
    assert reply.features["card_count_24h"] == 1
    assert stuck.code().name == "UNAVAILABLE"
    retried = frozen.stub.Score(request(transaction_id="stuck", explain=True), metadata=AUTHORISED)
    assert retried.features["card_count_24h"] == 2
