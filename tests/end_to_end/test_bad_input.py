import json

import grpc
import pytest

from fourtell.card.v1.card_pb2 import GetFeaturesRequest, ScoreRequest
from fourtell.contract import MAX_REQUEST_BYTES
from fourtell.sentiment.v1 import index_pb2, sentiment_pb2
from harness.processes import AUTHORISED, SIGNAL_NAMES
from harness.samples import payment, samples
from tests.support.card import request
from tests.support.store import row_counts

BAD = [
    ("card", '{"card_id": "c"}', "amount"),
    ("card", '{"card_id": "c", "amount": NaN}', "amount"),
    ("card", '{"card_id": "c", "amount": "Infinity"}', "amount"),
    ("card", '{"card_id": "c", "amount": 1e999}', "amount"),
    ("card", '{"card_id": "c", "amount": "lots"}', "amount"),
    ("card", '{"card_id": "c", "amount": true}', "amount"),
    ("card", '{"card_id": "c", "amount": [1]}', "amount"),
    ("card", '{"amount": 1}', "card_id"),
    ("card", '{"card_id": 7, "amount": 1}', "card_id"),
    ("card", '{"card_id": "\\ud800", "amount": 1}', "card_id"),
    ("card", '{"card_id": "c", "amount": 1, "ammount": 1}', "ammount"),
    ("card", '{"card_id": "c", "amount": 1, "\\ud800": 1}', "\\ud800"),
    ("card", '{"card_id": "c", "amount": 1, "currency": "dollars"}', "currency"),
    ("card", '{"card_id": "c", "amount": 1, "time": "2024-03-04T12:00:00"}', "time"),
    ("card", '{"card_id": "c", "amount": 1, "time": 1709553600}', "time"),
    ("card", '{"card_id": "c", "amount": 1, "time": "2999-01-01T00:00:00Z"}', "time"),
    ("card", '{"card_id": "c", "amount": 1, "time_zone": "../../etc/passwd"}', "time_zone"),
    ("card", '{"card_id": "c", "amount": 1, "attributes": {"a": {"b": 1}}}', "attributes"),
    ("card", '{"card_id": "c", "amount": 1, "attributes": {"a": NaN}}', "attributes"),
    ("card", '{"card_id": "c", "amount": 1, "attributes": {"a": "\\ud800"}}', "attributes"),
    ("card", '{"card_id": "c", "amount": 1, "attributes": 5}', "attributes"),
    ("ponzi", '{"bytecode": "0x608"}', "bytecode"),
    ("ponzi", '{"bytecode": "0xzz"}', "bytecode"),
    ("sentiment", '{"text": ""}', "text"),
    ("sarcasm", '{"text": " \\n "}', "text"),
    ("sarcasm", json.dumps({"text": "a" * 20_001}), "text"),
    ("sarcasm", '{"text": "fine", "context": "not a list"}', "context"),
]


def problem(reply, status, reason):
    body = reply.json()
    assert (reply.status_code, body["status"], body["reason"]) == (status, status, reason), body
    assert reply.headers["content-type"] == "application/problem+json"
    assert len(body["trace_id"]) == 32
    return body


def test_bad_input_names_its_field_and_stores_nothing(up):
    before = row_counts(up.database_url)
    for signal_name, body, field in BAD:
        told = problem(up.http.post(f"/v1/{signal_name}/score", content=body), 400, "INVALID_INPUT")
        assert told["field"] == field and field in told["detail"]
    for body in (b"", b"{", b"[]", b"\xff\xfe{", b"[" * 100_000, b'{"amount": 1, "amount": 2}', b"1" * 5000):
        problem(up.http.post("/v1/card/score", content=body), 400, "INVALID_INPUT")
    for items in ([], [payment()] * 1001, "many"):
        assert (
            problem(up.http.post("/v1/card/score-batch", json={"items": items}), 400, "INVALID_INPUT")["field"]
            == "items"
        )
    assert row_counts(up.database_url) == before


@pytest.mark.parametrize("signal_name", SIGNAL_NAMES)
def test_a_bad_item_fails_alone(up, signal_name):
    bad = [(body, field) for signal, body, field in BAD if signal == signal_name]
    good = json.dumps(samples(signal_name)[0])
    items = ", ".join([good, *(body for body, _ in bad), "null", good])
    first, *failed, not_an_object, last = up.http.post(
        f"/v1/{signal_name}/score-batch", content=f'{{"items": [{items}]}}'
    ).json()["results"]
    assert "decision_id" in first and "decision_id" in last
    assert [result["error"]["field"] for result in failed] == [field for _, field in bad]
    assert not_an_object.keys() == {"error", "trace_id"}


def test_over_grpc(up):
    stub, nan = up.stub("card"), ScoreRequest(card_id="c", amount=float("nan"))
    with pytest.raises(grpc.RpcError) as refusal:
        stub.Score(nan, metadata=AUTHORISED)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "amount" in refusal.value.details()
    assert len(dict(refusal.value.trailing_metadata())["trace-id"]) == 32
    replies = stub.ScoreStream(iter([request(), nan, request()]), metadata=AUTHORISED)
    assert [reply.error.field for reply in replies] == ["", "amount", ""]


def test_every_call_but_health_needs_a_key(up):
    for authorization in ("", "Bearer wrong", "Basic abc"):
        for signal_name in SIGNAL_NAMES:
            reply = up.http.post(
                f"/v1/{signal_name}/score", json=samples(signal_name)[0], headers={"authorization": authorization}
            )
            problem(reply, 401, "UNAUTHENTICATED")
    stub = up.stub("card")
    assert (
        stub.Score.future(request()).code()
        == stub.ScoreStream(iter([request()])).code()
        == grpc.StatusCode.UNAUTHENTICATED
    )
    assert up.http.get("/readyz", headers={"authorization": ""}).status_code == 200


def test_the_other_refusals(up):
    up.call("card/score", payment(transaction_id="once"))
    problem(up.http.post("/v1/card/score", json=payment(transaction_id="once", amount=1)), 409, "CONFLICT")
    problem(up.http.post("/v1/card/get-decision", json={"transaction_id": "never"}), 404, "NOT_FOUND")
    problem(up.http.post("/v1/card/score", content=b" " * (MAX_REQUEST_BYTES + 1)), 413, "TOO_LARGE")
    problem(up.http.post("/v1/nothing"), 404, "NOT_FOUND")
    problem(up.http.get("/v1/card/score"), 405, "INVALID_INPUT")


def test_a_batch_larger_than_grpcs_default_limit_gets_through(up):
    items = [{"text": "fine", "context": ["é" * 20_000]}] * 255 + [{"text": "word " * 4000}]
    results = up.call("sarcasm/score-batch", {"items": items})["results"]
    assert len(results) == 256 and all("sarcasm_probability" in result for result in results)


@pytest.mark.parametrize(
    "moment", [{"seconds": 5, "nanos": -1}, {"seconds": 5, "nanos": 10**9}, {"seconds": -(10**12)}]
)
def test_a_timestamp_that_is_no_moment_is_refused_by_every_signal(in_process, moment):
    card, sentiment = in_process.stub("card"), in_process.stub("sentiment")
    paid = ScoreRequest(card_id="c", amount=1, time=moment)
    for method, sent, field in (
        (card.Score, paid, "time"),
        (card.GetFeatures, GetFeaturesRequest(payment=paid), "payment.time"),
        (sentiment.Score, sentiment_pb2.ScoreRequest(text="up", time=moment), "time"),
        (sentiment.GetIndex, index_pb2.GetIndexRequest(as_of=moment), "as_of"),
    ):
        call = method.future(sent, metadata=AUTHORISED)
        assert (call.code(), call.details().split(":")[0]) == (grpc.StatusCode.INVALID_ARGUMENT, field)
