"""`fourtell stream` and a feed's topic, on librdkafka's mock cluster."""

import json
import random

import pytest

from fourtell.card.v1.card_pb2 import ScoreResponse
from harness.kafka import ANSWERS, DEAD_LETTERS, REQUESTS, Kafka, answers_despite_a_kill
from harness.processes import AUTHORISED, fourtell, free_port, service, wait_for
from harness.samples import at, payment
from tests.support.card import request
from tests.support.store import row_counts

CARD_NUMBER = "4242424242424242"
TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture
def kafka():
    return Kafka()


@pytest.fixture
def card(tmp_path):
    with service("card", tmp_path) as running:
        yield running


def headers(message):
    return {name: (value or b"").decode() for name, value in message.headers()}


def test_a_killed_consumer_leaves_one_decision_and_an_answer_for_each_payment(kafka, card, tmp_path):
    payments = [
        payment(card_id=f"card-{number % 500}", time=at(minutes=number), transaction_id=f"t{number}" * (number % 2))
        for number in range(4000)
    ]
    answers = answers_despite_a_kill(kafka, card.port, tmp_path, payments, "--batch-size=50")
    assert len(answers) == len({decision_id for _, decision_id in answers}) == len(payments)
    assert row_counts(f"sqlite:///{tmp_path}/fourtell.db")["decisions"] == len(payments)


def test_bad_messages_become_dead_letters_and_nothing_is_committed_during_an_outage(kafka, tmp_path):
    good, port = payment(transaction_id="good", explain=True), free_port()
    bad = {
        b"not json": "is not JSON",
        b"\xff\xfe": "is not JSON",
        b"": "is empty",
        b"[1]": "expected a JSON object",
        json.dumps({"card_id": CARD_NUMBER}).encode(): "amount: value is required",
        json.dumps(good | {"amount": 7}).encode(): "transaction_id",
        random.Random(0).randbytes(200_000): "too large",
    }
    first = {"value": json.dumps(good), "key": "card-1", "headers": {"traceparent": TRACEPARENT}}
    second = {"value": json.dumps(good | {"transaction_id": "later", "time": at(minutes=1)})}
    kafka.send(REQUESTS, [each | {"partition": 0} for each in (first, *({"value": value} for value in bad), second)])
    with (
        kafka.reading(ANSWERS) as answers,
        kafka.reading(DEAD_LETTERS) as dead_letters,
        kafka.stream("card", port, tmp_path, options={"message.max.bytes": 100_000}) as stream,
    ):
        wait_for(lambda: stream.log.read_text().count("trying again") > 3, "attempts without a service")
        assert (answers, dead_letters, kafka.committed(REQUESTS, "fourtell.card")) == ([], [], 0)
        with service("card", tmp_path, port=port):
            wait_for(lambda: (len(answers), len(dead_letters)) == (2, len(bad)), "every outcome")
        stream.terminate()
        assert stream.wait() == 0
    assert kafka.committed(REQUESTS, "fourtell.card") == len(bad) + 2

    replies = {reply["transaction_id"]: (reply, each) for each in answers if (reply := json.loads(each.value()))}
    assert [replies[name][0]["features"]["card_count_24h"] for name in ("good", "later")] == [0, 1]
    assert (replies["good"][1].key(), headers(replies["good"][1])["traceparent"]) == (b"card-1", TRACEPARENT)
    assert replies["later"][0]["trace_id"] in headers(replies["later"][1])["traceparent"]
    by_source = {headers(each)["fourtell-source"]: each for each in dead_letters}
    for offset, cause in enumerate(bad.values(), 1):
        assert cause in headers(by_source[f"{REQUESTS}/0/{offset}"])["fourtell-error"]
    assert by_source[f"{REQUESTS}/0/1"].value() == b"not json"
    assert CARD_NUMBER not in repr([(each.value(), each.headers()) for each in dead_letters]) + stream.log.read_text()


def test_protobuf_is_answered_in_the_senders_trace_and_a_wrong_key_loses_nothing(kafka, card, tmp_path):
    sent = {"value": request(transaction_id="t1").SerializeToString(), "headers": {"traceparent": TRACEPARENT}}
    kafka.send(REQUESTS, [sent])
    with kafka.stream("card", card.port, tmp_path, "--format=protobuf", FOURTELL_API_KEY="ft_wrong") as refused:
        assert refused.wait(60) == 1 and "key" in refused.log.read_text().splitlines()[-1]
    with kafka.reading(ANSWERS) as answers, kafka.stream("card", card.port, tmp_path, "--format=protobuf"):
        (answer,) = wait_for(lambda: answers, "the answer")
    reply = ScoreResponse.FromString(answer.value())
    assert reply.action and reply.trace_id in TRACEPARENT and headers(answer)["fourtell-transaction-id"] == "t1"


def test_a_feed_goes_to_a_topic(kafka, card, tmp_path):
    def deliver(brokers=kafka.brokers):
        settings = {"FOURTELL_KAFKA_BROKERS": brokers, "FOURTELL_KAFKA_OPTIONS": '{"message.timeout.ms": 1500}'}
        return fourtell("feed", "run", "--topic=events", "--once", home=tmp_path, check=False, **settings)

    assert deliver().returncode == 0
    (tmp_path / "policy.yaml").write_text("rules: [{name: all, when: amount > 0.0, action: ACTION_DECLINE}]")
    fourtell("card", "set-policy", tmp_path / "policy.yaml", home=tmp_path)
    reply = card.stub.Score(request(), metadata=AUTHORISED)
    assert "kept for the next run" in deliver(f"127.0.0.1:{free_port()}").stderr
    assert deliver().returncode == 0
    with kafka.reading("events") as events:
        (event,) = wait_for(lambda: events, "the event")
    assert event.key().decode() == reply.decision_id and json.loads(event.value())["type"] == "flagged"
