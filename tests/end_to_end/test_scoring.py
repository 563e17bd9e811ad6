import re
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fourtell.contract import message_class
from fourtell.core import now_micros
from fourtell.messages import from_json
from fourtell_cli.signals import SIGNALS
from harness.processes import AUTHORISED, SIGNAL_NAMES, channel_to, fourtell, wait_for
from harness.samples import BAD_NEWS, DULL_NEWS, GOOD_NEWS, PROBABILITY, SARCASM, payment, samples
from tests.support.store import every_row


def request_class(signal_name, method="Score"):
    return message_class(SIGNALS[signal_name].service.methods_by_name[method].input_type)


def fresh(signal_name):
    return samples(signal_name, card_id=uuid4().hex)


def over_http(up, signal_name):
    return [
        reply[PROBABILITY[signal_name]]
        for reply in up.call(f"{signal_name}/score-batch", {"items": fresh(signal_name)})["results"]
    ]


@pytest.mark.parametrize("signal_name", SIGNAL_NAMES)
def test_every_way_of_asking_gives_one_answer_and_stores_it(up, signal_name):
    def messages():
        return [from_json(sample, request_class(signal_name)()) for sample in fresh(signal_name)]

    stub, batch = up.stub(signal_name), request_class(signal_name, "ScoreBatch")
    singly = [up.call(f"{signal_name}/score", sample) for sample in fresh(signal_name)]
    expected = pytest.approx([reply[PROBABILITY[signal_name]] for reply in singly], abs=1e-4)
    assert over_http(up, signal_name) == expected
    for replies in (
        [stub.Score(message, metadata=AUTHORISED) for message in messages()],
        stub.ScoreBatch(batch(items=messages()), metadata=AUTHORISED).results,
        stub.ScoreStream(iter(messages()), metadata=AUTHORISED),
    ):
        assert [getattr(reply, PROBABILITY[signal_name]) for reply in replies] == expected

    stored = {row.decision_id: row for row in every_row(up.database_url)["decisions"]}
    for reply in singly:
        assert re.fullmatch(r"[0-9a-f]{32}", reply["trace_id"])
        row = stored[reply["decision_id"]]
        assert (row.signal, row.trace_id, row.model_version) == (
            signal_name,
            reply["trace_id"],
            reply["model"]["version"],
        )


@pytest.mark.parametrize("signal_name", SIGNAL_NAMES)
def test_triton_and_in_process_inference_agree(in_process, on_triton, signal_name):
    wait_for(lambda: "fallback" not in on_triton.call("card/score", payment()), "card to be on Triton")
    began = now_micros()
    assert over_http(on_triton, signal_name) == pytest.approx(over_http(in_process, signal_name), abs=1e-4)
    rows = every_row(on_triton.database_url)["decisions"]
    made = [{"decision_id": row.decision_id} for row in rows if row.signal == signal_name and row.time > began]
    replays = [on_triton.call(f"{signal_name}/replay", each)["decisions"][0] for each in made]
    assert {replayed["details"]["inference"] for replayed in replays} == {"triton"}


def test_texts_get_the_plain_answers(up):
    replies = up.call("sentiment/score-batch", {"items": [{"text": text} for text in (GOOD_NEWS, BAD_NEWS, DULL_NEWS)]})
    good, bad, dull = replies["results"]
    assert [reply["label"] for reply in (good, bad, dull)] == [
        "SENTIMENT_POSITIVE",
        "SENTIMENT_NEGATIVE",
        "SENTIMENT_NEUTRAL",
    ]
    assert good["score"] > 0.5 > abs(dull["score"]) and bad["score"] < -0.5
    assert up.call("sarcasm/score", {"text": SARCASM})["sarcastic"] is True
    sincere = up.call("sarcasm/score", {"text": DULL_NEWS})
    assert sincere["sarcastic"] is False
    assert dull["sarcasm_probability"] == pytest.approx(sincere["sarcasm_probability"], abs=1e-4)


def test_simultaneous_callers_each_get_their_own_rows(up):
    batches = [
        [{"text": f"{SARCASM} " * (1 + row) + "really " * size} for row in range(size)] for size in (1, 2, 7) * 3
    ]

    def ask(items):
        return [reply["sarcasm_probability"] for reply in up.call("sarcasm/score-batch", {"items": items})["results"]]

    alone = [[ask([item])[0] for item in items] for items in batches[:3]] * 3
    with ThreadPoolExecutor(len(batches)) as pool:
        for together, expected in zip(pool.map(ask, batches), alone, strict=True):
            assert together == pytest.approx(expected, abs=1e-4)


def test_what_cannot_be_assessed_has_no_score(up):
    for signal_name, text in [
        ("sarcasm", "12345 !!!"),
        ("sentiment", "Die Aktie fällt heute nach einer Gewinnwarnung deutlich"),
    ]:
        reply = up.call(f"{signal_name}/score", {"text": text})
        assert reply["not_assessed"]
        assert not reply.keys() & {"score", "label", "probabilities", "sarcastic", "sarcasm_probability"}


@pytest.mark.parametrize("signal_name", SIGNAL_NAMES)
def test_reflection_lists_the_service(up, signal_name):
    stub = reflection_pb2_grpc.ServerReflectionStub(channel_to(up.grpc_port + SIGNAL_NAMES.index(signal_name)))
    asks = [{"list_services": ""}, {"file_containing_symbol": SIGNALS[signal_name].service.full_name}]
    listed, described = stub.ServerReflectionInfo(
        (reflection_pb2.ServerReflectionRequest(**ask) for ask in asks), metadata=AUTHORISED
    )
    assert SIGNALS[signal_name].service.full_name in [service.name for service in listed.list_services_response.service]
    assert described.file_descriptor_response.file_descriptor_proto


def test_a_new_key_has_its_own_namespace_until_it_is_revoked(up):
    def keys(*arguments):
        return fourtell("keys", *arguments, home=up.home, FOURTELL_DATABASE_URL=up.database_url).stdout

    headers = {"authorization": "Bearer " + keys("create", "shop", "--namespace=staging").strip()}
    body = fresh("card")[0] | {"explain": True}
    up.call("card/score", body)
    assert up.http.post("/v1/card/score", json=body, headers=headers).json()["features"]["card_count_24h"] == 0
    keys("revoke", re.search(r"(\w{12}) +staging +shop", keys("list"))[1])
    wait_for(lambda: up.http.post("/v1/card/score", json=body, headers=headers).status_code == 401, "the key to lapse")
