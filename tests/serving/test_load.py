"""What many callers at once get. How fast is for the benchmarks."""

import asyncio
import json
import signal
import weakref
from collections import Counter
from functools import partial
from http.client import HTTPConnection

import grpc
import uvloop

from fourtell.errors import InvalidInput
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.settings import Settings
from fourtell.telemetry.calls import ObservedCall
from fourtell_gateway.backends import Backends
from harness.load import Grpc, fixed_rate
from harness.processes import AUTHORISED, KEY, fourtell, free_port, gateway_for, is_serving, service, wait_for
from harness.samples import payment
from tests.support.card import request
from tests.support.store import every_row


def arriving_together(gateway, calls):
    """Each call is a key and a body. They are sent while the gateway is stopped, so it reads them in one turn."""
    connections = [HTTPConnection("127.0.0.1", gateway.port) for _ in calls]
    for connection in connections:
        connection.request("GET", "/healthz")
        connection.getresponse().read()
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        for connection, (key, body) in zip(connections, calls, strict=True):
            connection.request("POST", "/v1/card/score", json.dumps(body), {"authorization": f"Bearer {key}"})
    finally:
        gateway.process.send_signal(signal.SIGCONT)
    replies = [connection.getresponse() for connection in connections]
    return [(reply.status, json.load(reply)) for reply in replies]


def test_payments_that_reach_the_gateway_together_keep_their_own_answers_keys_and_traces(tmp_path):
    other = fourtell("keys", "create", "other", "--namespace=other", home=tmp_path).stdout.strip()
    slow = fourtell("keys", "create", "slow", "--namespace=slow", "--rate=0.01", home=tmp_path).stdout.strip()
    good = [(key, payment(amount=amount, explain=True)) for amount in range(100) for key in (KEY, other)]
    odd = [
        (KEY, payment(card_id="c", transaction_id="t")),
        (KEY, payment(card_id="c", transaction_id="t", amount=1)),
        (KEY, payment(currency="dollars")),
        ("ft_unknown", payment()),
        ("ft_unknown", payment()),
    ]
    with (
        service("card", tmp_path) as card,
        gateway_for("card", card.port, tmp_path) as gateway,
    ):
        replies = arriving_together(gateway, odd + good)
        limited = arriving_together(gateway, [(slow, payment())] * 20)
    assert Counter(status for status, _ in limited) == {200: 1, 429: 19}
    assert sorted(status for status, _ in replies[:2]) == [200, 409]
    assert [(status, body.get("field")) for status, body in replies[2:5]] == [
        (400, "currency"),
        (401, None),
        (401, None),
    ]

    stored = {row.decision_id: row for row in every_row(f"sqlite:///{tmp_path}/fourtell.db")["decisions"]}
    assert len(stored) == len({row.trace_id for row in stored.values()}) == len(good) + 2
    for (key, sent), (_, reply) in zip(good, replies[len(odd) :], strict=True):
        row = stored[reply["decision_id"]]
        assert reply["features"]["amount"] == sent["amount"]
        assert (row.trace_id, row.namespace) == (reply["trace_id"], "default" if key == KEY else "other")


def test_callers_who_leave_take_nobody_elses_payment_with_them(tmp_path, monkeypatch):
    async def play():
        score = partial((backends := Backends(Settings())).call, KEY, "", 60, [], "card", "Score")

        async def started(*cards):
            calls = [asyncio.create_task(score(request(card_id=card))) for card in cards]
            await asyncio.sleep(0)
            return calls

        for call in await started("gone", "gone too"):
            call.cancel()
        await asyncio.sleep(0.01)
        leaving, *staying = await started("leaving", "staying", "staying too")
        leaving.cancel()
        replies = await asyncio.gather(*staying)
        await backends.close()
        return replies

    with service("card", tmp_path) as card:
        monkeypatch.setenv("FOURTELL_CARD_ADDRESS", f"127.0.0.1:{card.port}")
        assert all(reply.HasField("fraud_probability") for reply in asyncio.run(play()))


def test_a_burst_is_answered_whole_and_a_flood_leaves_the_service_well(tmp_path):
    with service("card", tmp_path, FOURTELL_QUEUE_BATCHES=8) as card:
        burst = [card.stub.Score.future(request(card_id=str(number)), metadata=AUTHORISED) for number in range(1900)]
        assert Counter(call.code() for call in burst) == {grpc.StatusCode.OK: 1900}

        bodies = iter([request(card_id=f"flood {number}").SerializeToString() for number in range(30_000)])
        flood = uvloop.run(fixed_rate(Grpc(card.port, "/fourtell.card.v1.CardService/Score"), bodies, 15_000, 2))
        assert flood.failed and flood.latencies
        wait_for(lambda: is_serving(card.port), "readiness")
        assert card.stub.Score(request(), metadata=AUTHORISED).HasField("fraud_probability")
    # Whatever was refused or shed was not stored.
    assert len(every_row(f"sqlite:///{tmp_path}/fourtell.db")["decisions"]) == 1900 + len(flood.latencies) + 1


def test_a_call_that_runs_out_of_time_is_not_logged_as_cancelled(tmp_path):
    long_text = " ".join(f"Sales rose {number}%." for number in range(1000))
    stories = sentiment_pb2.ScoreBatchRequest(items=[{"text": long_text}] * 256)
    with service("sentiment", tmp_path, FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{free_port()}") as sentiment:
        call = sentiment.stub.ScoreBatch.future(stories, metadata=AUTHORISED, timeout=1)
        assert call.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        wait_for(lambda: "ScoreBatch" in sentiment.log.read_text(), "the log line")
    assert "DEADLINE_EXCEEDED" in sentiment.log.read_text()


def test_a_refused_request_is_freed_without_the_collector():
    def refuse(body):
        with ObservedCall("Score") as call:
            try:
                json.loads("{")
            except ValueError as error:
                raise InvalidInput("is not JSON") from error
        return call.error

    freed = weakref.ref(body := {"a large request"})
    refusal = refuse(body)
    del body
    assert (refusal.reason, freed()) == ("INVALID_INPUT", None)
