import itertools
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import psutil
import pytest

from fourtell.card.v1.card_pb2_grpc import CardServiceStub
from fourtell.core import Caller, Item
from fourtell.rpc.channels import open_channel
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.settings import Settings
from fourtell_sentiment.sarcasm_client import SarcasmClient
from harness.processes import (
    AUTHORISED,
    KEY,
    fourtell,
    free_port,
    gateway_for,
    http_client,
    is_serving,
    service,
    wait_for,
)
from harness.samples import GOOD_NEWS, SARCASM, payment
from harness.triton import running_triton
from tests.support.card import request
from tests.support.store import every_row


def test_a_service_follows_its_triton_server_down_and_up(tmp_path):
    port, text = free_port(), sarcasm_pb2.ScoreRequest(text=SARCASM)
    with service("sarcasm", tmp_path, ready=False, FOURTELL_TRITON_URL=f"127.0.0.1:{port}") as sarcasm:

        def outcome(timeout=60):
            return sarcasm.stub.Score.future(text, metadata=AUTHORISED, timeout=timeout).code()

        assert (is_serving(sarcasm.port), outcome()) == (False, grpc.StatusCode.UNAVAILABLE)
        with running_triton(tmp_path, port):
            wait_for(lambda: is_serving(sarcasm.port), "the service to send Triton its model")
            assert outcome() == grpc.StatusCode.OK

            (triton,) = [child for child in psutil.Process().children() if f"--grpc-port={port}" in child.cmdline()]
            triton.suspend()
            try:
                assert outcome(timeout=0.2) == grpc.StatusCode.DEADLINE_EXCEEDED
            finally:
                triton.resume()
            assert outcome() == grpc.StatusCode.OK
        wait_for(lambda: not is_serving(sarcasm.port), "the service to notice")


def test_sentiment_answers_without_sarcasm_and_says_so(tmp_path):
    with service("sentiment", tmp_path, FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{free_port()}") as sentiment:
        reply = sentiment.stub.Score(sentiment_pb2.ScoreRequest(text=GOOD_NEWS), metadata=AUTHORISED)
    assert reply.score > 0 and not reply.HasField("sarcasm_probability")
    assert "cannot be reached" in reply.sarcasm_not_assessed


def test_the_gateway_serves_the_signals_that_are_up(tmp_path):
    with (
        service("card", tmp_path) as card,
        gateway_for("card", card.port, tmp_path) as gateway,
        http_client(gateway.port) as http,
    ):
        assert [http.get(route).status_code for route in ("/healthz", "/readyz")] == [200, 503]
        assert http.post("/v1/card/score", json=payment()).status_code == 200
        down = http.post("/v1/sarcasm/score", json={"text": SARCASM})
        assert (down.status_code, down.json()["reason"], down.headers["retry-after"]) == (503, "UNAVAILABLE", "1")
    assert gateway.process.returncode == 0


def test_sigterm_lets_running_calls_finish_and_takes_new_ones_while_draining(tmp_path):
    long_texts = sarcasm_pb2.ScoreBatchRequest(items=[{"text": "a long story " * 1000}] * 3)
    with service("sarcasm", tmp_path, FOURTELL_DRAIN_SECONDS=3, FOURTELL_GRACE_SECONDS=120) as sarcasm:
        running = sarcasm.stub.ScoreBatch.future(long_texts, metadata=AUTHORISED)
        sarcasm.process.send_signal(signal.SIGTERM)
        wait_for(lambda: not is_serving(sarcasm.port), "readiness to fail")
        late = sarcasm.stub.Score(sarcasm_pb2.ScoreRequest(text=SARCASM), metadata=AUTHORISED)
        assert all(reply.HasField("sarcasm_probability") for reply in (late, *running.result().results))
        assert sarcasm.process.wait(120) == 0


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_service_follows_its_database_down_and_up(tmp_path, postgres, database_url):
    with service("card", tmp_path, FOURTELL_DATABASE_URL=database_url) as card:
        card.stub.Score(request(), metadata=AUTHORISED)
        postgres.stop()
        try:
            assert card.stub.Score.future(request(), metadata=AUTHORISED).code() == grpc.StatusCode.UNAVAILABLE
            wait_for(lambda: not is_serving(card.port), "the service to notice")
        finally:
            postgres.start()
        wait_for(lambda: is_serving(card.port), "the service to recover")
        assert card.stub.Score(request(explain=True), metadata=AUTHORISED).features["card_count_24h"] == 1


def test_card_scores_alike_without_triton_says_so_and_goes_back(tmp_path):
    port, numbers = free_port(), itertools.count()
    with service("card", tmp_path, FOURTELL_TRITON_URL=f"127.0.0.1:{port}") as card:

        def score():
            return card.stub.Score(request(card_id=f"new {next(numbers)}"), metadata=AUTHORISED)

        alone = score()
        with running_triton(tmp_path, port):
            remote = wait_for(lambda: not (reply := score()).fallback and reply, "card to use Triton")
        assert alone.fallback and score().fallback and is_serving(card.port)
    assert alone.fraud_probability == pytest.approx(remote.fraud_probability, abs=1e-6)


def test_a_token_is_assessed_in_part_and_a_caller_who_leaves_takes_the_work_along(tmp_path):
    with (
        service("sarcasm", tmp_path) as sarcasm,
        gateway_for("sarcasm", sarcasm.port, tmp_path) as gateway,
        http_client(gateway.port) as http,
    ):
        found = http.post("/v1/token/assess", json={"contract": {"bytecode": "0x00"}, "posts": [SARCASM]}).json()
        assert (
            found["partial"]
            and "ponzi" not in found
            and {"sarcasm", "sentiment"} & set(found["posts"][0]) == {"sarcasm"}
        )
        assert [each["domain"] for each in found["missing"]] == ["ponzi", "sentiment"]
        assert http.post("/v1/token/assess", json={"contract": {"bytecode": "0x00"}}).status_code == 503
        with pytest.raises(httpx.ReadTimeout):
            http.post(
                "/v1/sarcasm/score-batch",
                json={"items": [{"text": "a long story " * 1500}] * 256},
                timeout=httpx.Timeout(60, read=1),
            )
        wait_for(lambda: all("CANCELLED" in each.log.read_text() for each in (gateway, sarcasm)), "both to drop it", 60)


def test_calls_spread_over_replicas_and_old_connections_retire_without_a_failure(tmp_path):
    with (
        service("card", tmp_path, FOURTELL_CONNECTION_SECONDS=0.3, FOURTELL_LOG_LEVEL="debug") as one,
        service("card", tmp_path, FOURTELL_LOG_LEVEL="debug") as two,
    ):
        with open_channel(Settings(), f"ipv4:127.0.0.1:{one.port},127.0.0.1:{two.port}") as channel:
            for number in range(100):
                CardServiceStub(channel).Score(request(card_id=str(number)), metadata=AUTHORISED)
                time.sleep(0.01)
        assert all(each.log.read_text().count("CardService/Score") >= 30 for each in (one, two))


def test_only_a_payment_with_an_id_is_sent_again_when_a_replica_fails(tmp_path):
    def fail(request, context):
        context.abort(grpc.StatusCode.UNAVAILABLE, "lost")

    relay = {"Relay": grpc.unary_stream_rpc_method_handler(fail)}
    handlers = [grpc.method_handlers_generic_handler("fourtell.relay.v1.RelayService", relay)]
    failing = grpc.server(ThreadPoolExecutor(1), handlers)
    failing_port = failing.add_insecure_port("127.0.0.1:0")
    failing.start()
    with service("card", tmp_path) as card:
        both = f"ipv4:127.0.0.1:{card.port},127.0.0.1:{failing_port}"
        with (
            service("gateway", tmp_path, ready=False, FOURTELL_CARD_ADDRESS=both) as gateway,
            http_client(gateway.port) as http,
        ):

            def statuses(route, bodies):
                return {http.post(f"/v1/card/{route}", json=body).status_code for body in bodies}

            unnamed, named = payment(transaction_id=""), [payment(transaction_id=str(number)) for number in range(8)]
            wait_for(lambda: statuses("score", [unnamed] * 2) == {200, 503}, "the replicas to take turns")
            assert statuses("score", named[:4]) == statuses("score-batch", [{"items": named[4:]}] * 2) == {200}
            assert statuses("score-batch", [{"items": [named[0], unnamed]}] * 2) == {200, 503}
    failing.stop(None)


def test_a_caller_in_a_hurry_does_not_cost_its_batch_mates_their_sarcasm(tmp_path, monkeypatch):
    with service("sarcasm", tmp_path) as sarcasm:
        monkeypatch.setenv("FOURTELL_SARCASM_ADDRESS", f"127.0.0.1:{sarcasm.port}")
        client, text = SarcasmClient(Settings()), sarcasm_pb2.ScoreRequest(text="Oh, great.")
        client.ask([Item(text, Caller(key=KEY))])()
        _, patient = client.ask([Item(text, Caller(key=KEY, deadline=time.monotonic() + left)) for left in (0, 60)])()
    assert patient.HasField("sarcasm_probability")


def test_each_sarcasm_decision_of_a_shared_batch_is_in_its_own_callers_trace(tmp_path, monkeypatch):
    traces = ["a" * 32, "b" * 32]
    with service("sarcasm", tmp_path) as sarcasm:
        monkeypatch.setenv("FOURTELL_SARCASM_ADDRESS", f"127.0.0.1:{sarcasm.port}")
        items = [
            Item(
                sarcasm_pb2.ScoreRequest(text=f"Oh great, {each}"),
                Caller(key=KEY, traceparent=f"00-{each}-{each[:16]}-00"),
            )
            for each in traces
        ]
        assert [reply.trace_id for reply in SarcasmClient(Settings()).ask(items)()] == traces
    for trace_id in traces:
        (decision,) = json.loads(fourtell("replay", trace_id, "--format=json", home=tmp_path).stdout)["decisions"]
        assert decision["request"]["text"] == f"Oh great, {trace_id}"


def test_a_field_from_a_newer_client_is_ignored_and_not_stored(tmp_path):
    # Field 999, holding text.
    newer = sarcasm_pb2.ScoreRequest.FromString(b"\xba\x3e\x104111111111111111")
    newer.text = "Oh, great."
    with service("sarcasm", tmp_path) as sarcasm:
        assert sarcasm.stub.Score(newer, metadata=AUTHORISED).HasField("sarcasm_probability")
        (result,) = sarcasm.stub.ScoreBatch(sarcasm_pb2.ScoreBatchRequest(items=[newer]), metadata=AUTHORISED).results
        assert result.HasField("sarcasm_probability")
    rows = every_row(f"sqlite:///{tmp_path}/fourtell.db")["decisions"]
    assert len(rows) == 2 and not any(b"4111" in row.request for row in rows)
