"""One key's load must not fail another key's calls. How long they take is in benchmarks/bystander.py."""

import queue
import socket
from contextlib import ExitStack

import grpc
import pytest

from fourtell.card.v1.card_pb2 import ScoreRequest as Payment
from fourtell.contract import MAX_REQUEST_BYTES
from fourtell.errors import Overloaded
from fourtell.rpc.room import Room
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreBatchRequest, ScoreRequest
from harness.processes import AUTHORISED, fourtell, gateway_for, http_client, service
from harness.samples import payment

LONG_TEXT = " ".join(f"Oh good, the train is {minutes} minutes late again." for minutes in range(80))


def test_a_key_with_a_full_queue_refuses_no_other_keys_calls_and_ends_no_stream(tmp_path):
    other = (("authorization", f"Bearer {fourtell('keys', 'create', 'other', home=tmp_path).stdout.strip()}"),)
    heavy, short = ScoreBatchRequest(items=[{"text": LONG_TEXT}] * 256), ScoreRequest(text="What a lovely day it is.")
    with service("sarcasm", tmp_path, FOURTELL_QUEUE_BATCHES=4) as sarcasm:
        sent = queue.Queue()
        stream = sarcasm.stub.ScoreStream(iter(sent.get, None), metadata=other)
        calls = [sarcasm.stub.ScoreBatch.future(heavy, metadata=AUTHORISED) for _ in range(2)]
        finished = queue.Queue()
        for call in calls:
            call.add_done_callback(finished.put)
        assert finished.get().code() == grpc.StatusCode.RESOURCE_EXHAUSTED

        sent.put(short)
        assert next(stream).HasField("sarcasm_probability")
        for metadata in (other, AUTHORISED):
            assert sarcasm.stub.Score(short, metadata=metadata).HasField("sarcasm_probability")
        assert finished.empty(), "they waited for the whole of the large call"
        sent.put(None)
        for call in calls:
            call.cancel()


def test_stalled_uploads_without_a_valid_key_keep_nobody_out(tmp_path):
    head = f"POST /v1/card/score HTTP/1.1\r\nhost: x\r\ncontent-length: {MAX_REQUEST_BYTES}\r\nauthorization: Bearer "
    with ExitStack() as stack:
        card = stack.enter_context(service("card", tmp_path))
        gateway = stack.enter_context(gateway_for("card", card.port, tmp_path))
        for number in range(12):
            upload = stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))
            upload.sendall(f"{head}ft_{number}\r\n\r\n".encode() + b" " * 100_000)
            assert upload.recv(12) == b"HTTP/1.1 401"
        with http_client(gateway.port) as http:
            assert http.post("/v1/card/score", json=payment()).status_code == 200


def test_a_stream_is_read_no_faster_than_it_is_answered(tmp_path):
    slow = fourtell("keys", "create", "slow", "--rate=0.01", home=tmp_path).stdout.strip()
    sent = queue.Queue()

    def huge_payments():
        for number in range(100):
            yield Payment(amount=1, card_id="x" * 4_000_000)
            sent.put(number)

    with service("card", tmp_path) as card:
        stream = card.stub.ScoreStream(huge_payments(), metadata=(("authorization", f"Bearer {slow}"),))
        assert next(stream).error.field == "card_id"
        with pytest.raises(queue.Empty):
            while sent.get(timeout=2) < 6:
                pass
        stream.cancel()


def test_however_much_other_keys_take_there_is_room_for_one_more():
    room = Room()
    for key in range(6):
        with pytest.raises(Overloaded):
            while True:
                room.holding(f"key {key}").take(2**16)
    free = room.free
    with room.holding("bystander") as holding:
        holding.take(2**20)
    assert (room.free, "bystander" in room.held) == (free, False)
