"""What `fourtell stream` makes of a service that fails, played by a gRPC server that answers as it is told."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from fourtell.errors import FourtellError
from fourtell.kafka import scoring
from fourtell.sarcasm.v1 import sarcasm_pb2_grpc
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreBatchResponse, ScoreRequest
from fourtell.settings import Settings
from fourtell_cli.signals import SIGNALS


class Service(sarcasm_pb2_grpc.SarcasmServiceServicer):
    def __init__(self):
        self.most_items, self.broken_calls, self.answered = 100, 0, []

    def ScoreBatch(self, request, context):
        if len(request.items) > self.most_items:
            context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "")
        is_broken, self.broken_calls = self.broken_calls > 0, self.broken_calls - 1
        texts = [None if is_broken or item.text == "poison" else item.text for item in request.items]
        self.answered += filter(None, texts)
        return ScoreBatchResponse(
            results=[{"decision_id": text} if text else {"error": {"reason": "INTERNAL"}} for text in texts]
        )


@pytest.fixture
def service(monkeypatch):
    server, service = grpc.server(ThreadPoolExecutor(1)), Service()
    sarcasm_pb2_grpc.add_SarcasmServiceServicer_to_server(service, server)
    monkeypatch.setenv("FOURTELL_SARCASM_ADDRESS", f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    monkeypatch.setattr(scoring, "_FIRST_PAUSE_SECONDS", 0)
    server.start()
    yield service
    server.stop(None)


def score(texts):
    scorer = scoring.BatchScorer(SIGNALS["sarcasm"], Settings(), "key", threading.Event())
    results = scorer.score([ScoreRequest(text=text) for text in texts])
    return [None if isinstance(result, FourtellError) else result.decision_id for result in results]


def test_a_request_that_breaks_the_service_is_given_up_on_alone(service):
    assert score(["a", "poison", "b"]) == ["a", None, "b"] and service.answered == ["a", "b"]


def test_a_service_that_fails_every_request_is_waited_for(service):
    service.broken_calls = 30
    assert score("abcdef") == list("abcdef")


def test_a_batch_that_is_too_much_for_one_call_is_divided_and_keeps_its_order(service):
    service.most_items = 2
    assert score("abcdefghi") == service.answered == list("abcdefghi")
