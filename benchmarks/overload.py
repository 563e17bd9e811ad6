"""Offers a service five times what it can answer: python -m benchmarks.overload [--only NAME]"""

import asyncio
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import typer
import uvloop

from benchmarks.measuring import Case, megabytes
from benchmarks.traffic import CARD, SENTIMENT, SqliteTraffic, cycling, gateway_to, posts
from fourtell.sentiment.v1.sentiment_pb2 import ScoreRequest
from harness.load import Grpc, Http, closed_loop, fixed_rate
from harness.processes import service

_DEADLINE_MS, _PERIODS = 2000, 4


def _peak(case: Case) -> float:
    """The best rate of a few callers and of many, whose batches are full."""
    runs = (
        uvloop.run(closed_loop(case.target(), case.enough_bodies(3), callers, 3))
        for callers in (case.callers, case.callers, 6 * case.callers)
    )
    return max(sum(latency * 1e3 <= _DEADLINE_MS for latency in run.latencies) / run.seconds for run in runs)


async def _offer(case: Case, peak: float, seconds: float) -> None:
    """Without a pause, in equal periods. The first, in which the queues fill, is left out."""
    bodies = case.bodies(round(5 * peak * seconds * _PERIODS) + 1)
    began, memory = time.perf_counter(), []
    offering = asyncio.create_task(fixed_rate(case.target(), bodies, 5 * peak, seconds * _PERIODS))
    for period in range(1, _PERIODS + 1):
        await asyncio.sleep(began + period * seconds - time.perf_counter())
        memory.append(megabytes(case.processes))
    run = await offering
    in_time = [end - began for end, took in zip(run.times, run.latencies, strict=True) if took * 1e3 <= _DEADLINE_MS]
    for period in range(1, _PERIODS):
        useful = sum(end // seconds == period for end in in_time) / seconds
        print(f"   answered in time: {useful / peak:.0%} of the peak; {memory[period]:.0f} MB", flush=True)


def _grpc(port: int, method: str) -> partial[Grpc]:
    return partial(Grpc, port, method, _DEADLINE_MS)


def _cases(stack: ExitStack, home: Path) -> list[Case]:
    sarcasm = stack.enter_context(service("sarcasm", home))
    sentiment = stack.enter_context(service("sentiment", home, FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{sarcasm.port}"))
    card = stack.enter_context(service("card", (traffic := SqliteTraffic()).home))
    gateway, cards = gateway_to(stack, home, "card", card.port), [card.process.pid]
    texts = [ScoreRequest(text=each).SerializeToString() for each in posts()]
    http = partial(Http, gateway.port, "/v1/card/score", _DEADLINE_MS)
    return [
        Case(
            "sentiment",
            [sentiment.process.pid, sarcasm.process.pid],
            _grpc(sentiment.port, SENTIMENT + "Score"),
            cycling(texts),
        ),
        Case(
            "card, batches of 256", cards, _grpc(card.port, CARD + "ScoreBatch"), traffic.batches, callers=2, items=256
        ),
        Case("card, single calls", cards, _grpc(card.port, CARD + "Score"), traffic.single),
        Case("card, through the gateway", [*cards, gateway.process.pid], http, traffic.json),
    ]


def main(seconds: float = 4.0, only: str = "") -> None:
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        for case in (case for case in _cases(stack, Path(home)) if only in case.name):
            print(f"{case.name}: {(peak := _peak(case)):.1f} calls a second at its peak")
            uvloop.run(_offer(case, peak, seconds))


if __name__ == "__main__":
    typer.run(main)
