"""Offers a service five times what it can answer: python -m benchmarks.overload"""

import itertools
import tempfile
from pathlib import Path

import polars as pl
import psutil
import typer
import uvloop

from benchmarks.bench import CARD, SENTIMENT, Traffic
from benchmarks.load import Grpc, closed_loop, fixed_rate
from fourtell.sentiment.v1.sentiment_pb2 import ScoreRequest
from tests.support.needs import ROOT
from tests.support.processes import Service, service

_DEADLINE_MS = 2000


def _offer(name: str, server: Service, method: str, bodies, callers: int, most_per_second: int, seconds: float) -> None:
    """Useful is answered within the caller's deadline."""
    peak = uvloop.run(closed_loop(Grpc(server.port, method), bodies(4 * most_per_second), callers, 3)).rate
    print(f"{name}: {peak:.1f} calls a second at its peak")
    for _ in range(2):
        run = uvloop.run(
            fixed_rate(
                Grpc(server.port, method, _DEADLINE_MS), bodies(round(5 * peak * seconds) + 1), 5 * peak, seconds
            )
        )
        # Calls that were still queued when the offering ended were served in extra time.
        useful = sum(latency * 1e3 <= _DEADLINE_MS for latency in run.latencies) / (
            seconds + (max(run.latencies, default=0) / 2)
        )
        megabytes = psutil.Process(server.process.pid).memory_info().rss / 1e6
        print(
            f"   offered five times that: {useful / peak:.0%} of the peak; {megabytes:.0f} MB",
            flush=True,
        )


def main(seconds: float = 8.0) -> None:
    texts = itertools.cycle(
        ScoreRequest(text=text).SerializeToString()
        for text in pl.read_csv(ROOT / "benchmarks/data/market_posts.csv")["text"]
    )
    with (
        tempfile.TemporaryDirectory() as home,
        service("sarcasm", Path(home)) as sarcasm,
        service("sentiment", Path(home), FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{sarcasm.port}") as sentiment,
    ):
        _offer("sentiment", sentiment, SENTIMENT + "Score", lambda count: texts, 64, 0, seconds)
    with service("card", (traffic := Traffic(20)).home) as card:
        _offer("card, batches of 256", card, CARD + "ScoreBatch", traffic.batches, 2, 50, seconds)
        _offer("card, single calls", card, CARD + "Score", traffic.single, 64, 6000, seconds)


if __name__ == "__main__":
    typer.run(main)
