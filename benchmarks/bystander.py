"""Times one key's ordinary calls while another key abuses the same service: python -m benchmarks.bystander"""

import itertools
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import grpc
import httpx
import typer

from benchmarks.measuring import megabytes
from fourtell.card.v1 import card_pb2
from fourtell.contract import MAX_REQUEST_BYTES
from fourtell.ponzi.v1 import ponzi_pb2
from fourtell.sentiment.v1 import index_pb2, sentiment_pb2
from harness.ponzi.hostile import HOSTILE
from harness.processes import AUTHORISED, Stack, fourtell, stack
from harness.samples import samples

_ARTICLE = " ".join(f"Sales of product {number} rose {number % 40}% in the quarter." for number in range(400))[:19_000]
_serial = itertools.count()


def _long_texts(up: Stack) -> grpc.Future:
    batch = sentiment_pb2.ScoreBatchRequest(items=[{"text": _ARTICLE}] * 256)
    return up.stub("sentiment").ScoreBatch.future(batch, metadata=AUTHORISED)


def _emoji(up: Stack) -> grpc.Future:
    text = "Shares are up today " + "".join(chr(0x1F600 + number % 64) for number in range(4000))
    batch = sentiment_pb2.ScoreBatchRequest(items=[{"text": text}] * 256)
    return up.stub("sentiment").ScoreBatch.future(batch, metadata=AUTHORISED)


def _articles(up: Stack) -> grpc.Future:
    stories = [
        {"title": f"$T{chr(65 + number % 26)} wins order {number}", "body": f"{number}. {_ARTICLE[:18_000]}"}
        | {"time": {"seconds": round(time.time())}}
        for number in itertools.islice(_serial, 100)
    ]
    return up.stub("sentiment").Ingest.future(index_pb2.IngestRequest(items=stories), metadata=AUTHORISED)


def _slow_contracts(up: Stack) -> grpc.Future:
    # Each ends differently, so that none has been analysed before.
    codes = [code + next(_serial).to_bytes(4) for code in itertools.islice(itertools.cycle(HOSTILE.values()), 100)]
    batch = ponzi_pb2.ScoreBatchRequest(items=[{"bytecode": f"0x{code.hex()}"} for code in codes])
    return up.stub("ponzi").ScoreBatch.future(batch, metadata=AUTHORISED)


def _wide_payments(up: Stack) -> grpc.Future:
    payment = card_pb2.ScoreRequest(card_id="wide", amount=10)
    payment.attributes.update({f"attribute_{number}": number for number in range(256)})
    return up.stub("card").ScoreBatch.future(card_pb2.ScoreBatchRequest(items=[payment] * 1000), metadata=AUTHORISED)


def _huge_stream(up: Stack) -> grpc.Future:
    stream = up.stub("card").ScoreStream(
        itertools.repeat(card_pb2.ScoreRequest(card_id="x" * 15_000_000), 1000), metadata=AUTHORISED
    )

    def drain() -> None:
        with suppress(grpc.RpcError):
            for _ in stream:
                pass

    threading.Thread(target=drain).start()
    return stream


@contextmanager
def _repeating(start: Callable[[Stack], grpc.Future], up: Stack) -> Iterator[None]:
    """Starts the call again whenever it has been answered."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            call = start(up)
            while not call.done() and not stopped.wait(0.02):
                pass
            if not call.cancel() and call.exception():
                print(f"   the abuse itself failed: {call.code().name}: {call.details()}")
                return

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


@contextmanager
def _stalled_uploads(up: Stack) -> Iterator[None]:
    head = f"POST /v1/card/score HTTP/1.1\r\nhost: x\r\ncontent-length: {MAX_REQUEST_BYTES}\r\n"
    with ExitStack() as uploads:
        for _ in range(8):
            upload = uploads.enter_context(socket.create_connection(("127.0.0.1", up.http.base_url.port)))
            upload.sendall(f"{head}authorization: Bearer ft_none\r\n\r\n".encode() + b" " * (MAX_REQUEST_BYTES - 1))
        yield


def _stand_by(up: Stack, key: str, signal_name: str, seconds: float) -> str:
    replies: list[httpx.Response] = []
    peak, until = 0.0, time.monotonic() + seconds
    while time.monotonic() < until:
        body, headers = samples(signal_name)[0], {"authorization": f"Bearer {key}"}
        replies.append(up.http.post(f"/v1/{signal_name}/score", json=body, headers=headers))
        peak = max(peak, megabytes([up.process.pid]))
        time.sleep(0.1)
    slowest = max(replies, key=lambda reply: reply.elapsed)
    took, stages = slowest.elapsed.total_seconds(), slowest.headers["server-timing"]
    answered = sum(reply.is_success for reply in replies)
    return f"{answered} of {len(replies)} answered; {peak:.0f} MB; the slowest took {took:.2f} s\n   {stages}"


def main(seconds: float = 10.0, only: str = "") -> None:
    with tempfile.TemporaryDirectory() as home, stack(Path(home)) as up:
        key = fourtell("keys", "create", "bystander", home=home).stdout.strip()
        abuses = {
            "256 long texts": ("sentiment", _repeating(_long_texts, up)),
            "256 texts of 4,000 emoji": ("sentiment", _repeating(_emoji, up)),
            "ingesting 100 articles": ("sentiment", _repeating(_articles, up)),
            "100 slow contracts": ("ponzi", _repeating(_slow_contracts, up)),
            "1,000 payments with 256 attributes": ("card", _repeating(_wide_payments, up)),
            "a stream of 15 MB messages": ("card", _repeating(_huge_stream, up)),
            "stalled uploads with no valid key": ("card", _stalled_uploads(up)),
        }
        for name, (signal_name, abuse) in abuses.items():
            if only in name:
                with abuse:
                    print(f"{name}: {_stand_by(up, key, signal_name, seconds)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
