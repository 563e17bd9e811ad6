"""A service's worker processes, from outside."""

import grpc
import psutil

from harness.processes import AUTHORISED, is_serving, service, wait_for
from tests.support.card import request


def workers_of(served):
    return [child for child in psutil.Process(served.process.pid).children() if child.status() != "zombie"]


def test_a_worker_that_dies_is_replaced_and_none_outlives_its_service(tmp_path):
    with service("card", tmp_path, FOURTELL_WORKERS=1) as card:
        (first,) = workers_of(card)
        first.suspend()
        call = card.stub.Score.future(request(transaction_id="t"), metadata=AUTHORISED)
        wait_for(lambda: not is_serving(card.port), "the stuck batch to be seen")
        first.kill()
        assert call.code() == grpc.StatusCode.UNAVAILABLE
        assert card.stub.Score(request(transaction_id="t"), metadata=AUTHORISED).HasField("fraud_probability")

        (second,) = workers_of(card)
        second.kill()
        (third,) = wait_for(lambda: [each for each in workers_of(card) if each != second], "an idle one's successor")
        wait_for(lambda: is_serving(card.port), "readiness")
        card.process.kill()
        wait_for(lambda: not third.is_running() or third.status() == "zombie", "the worker to end")
