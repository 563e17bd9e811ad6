"""Offers a service five times what it can answer: python -m benchmarks.overload [--only NAME]"""

import asyncio
import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from secrets import token_hex

import typer
import uvloop

from benchmarks.measuring import Case, megabytes
from benchmarks.traffic import CARD, PONZI, SARCASM, SENTIMENT, SqliteTraffic, cycling, gateway_to, posts
from fourtell.ponzi.v1 import ponzi_pb2
from fourtell.sentiment.v1.sentiment_pb2 import ScoreRequest
from harness.load import Grpc, Http, closed_loop, fixed_rate
from harness.processes import service
from harness.samples import samples

_DEADLINES_MS, _PERIODS = (300, 1000, 2000), 4


def _peak(case: Case) -> float:
    """The best rate of a few callers and of many, whose batches are full."""
    crowds = (case.callers, case.callers, 6 * case.callers)
    return max(uvloop.run(closed_loop(case.target(), case.enough_bodies(3), each, 3)).rate for each in crowds)


async def _offer(case: Case, peak: float, seconds: float, deadline_ms: int) -> None:
    """Without a pause, in equal periods. The first, in which the queues fill, is left out."""
    bodies = case.bodies(round(5 * peak * seconds * _PERIODS) + 1)
    began, memory = time.perf_counter(), []
    offering = asyncio.create_task(fixed_rate(case.target(deadline_ms), bodies, 5 * peak, seconds * _PERIODS))
    for period in range(1, _PERIODS + 1):
        await asyncio.sleep(began + period * seconds - time.perf_counter())
        memory.append(megabytes(case.processes))
    run = await offering
    in_time = [end - began for end, took in zip(run.times, run.latencies, strict=True) if took * 1e3 <= deadline_ms]
    useful = Counter(end // seconds for end in in_time)
    periods = (f"{useful[period] / seconds / peak:.0%} in {memory[period]:.0f} MB" for period in range(1, _PERIODS))
    print(f"   answered within {deadline_ms} ms: {', '.join(periods)}", flush=True)


def _new_contracts(count: int) -> Iterator[bytes]:
    """Each ends differently, so that none has been analysed before."""
    code = samples("ponzi")[-1]["bytecode"]
    return (ponzi_pb2.ScoreRequest(bytecode=f"{code}63{token_hex(4)}50").SerializeToString() for _ in itertools.count())


def _cases(stack: ExitStack, home: Path) -> list[Case]:
    sarcasm, ponzi = (stack.enter_context(service(name, home)) for name in ("sarcasm", "ponzi"))
    sentiment = stack.enter_context(service("sentiment", home, FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{sarcasm.port}"))
    card = stack.enter_context(service("card", (traffic := SqliteTraffic()).home))
    gateway, cards = gateway_to(stack, home, "card", card.port), [card.process.pid]
    # Both text signals' requests have the text as their first field.
    texts = cycling([ScoreRequest(text=each).SerializeToString() for each in posts()])
    both, batches = [sentiment.process.pid, sarcasm.process.pid], partial(Grpc, card.port, CARD + "ScoreBatch")
    http = partial(Http, gateway.port, "/v1/card/score")
    return [
        Case("sarcasm", [sarcasm.process.pid], partial(Grpc, sarcasm.port, SARCASM + "Score"), texts),
        Case("sentiment", both, partial(Grpc, sentiment.port, SENTIMENT + "Score"), texts),
        Case("ponzi", [ponzi.process.pid], partial(Grpc, ponzi.port, PONZI + "Score"), _new_contracts, callers=8),
        Case("card, batches of 256", cards, batches, traffic.batches, callers=2, items=256),
        Case("card, single calls", cards, partial(Grpc, card.port, CARD + "Score"), traffic.single),
        Case("card, through the gateway", [*cards, gateway.process.pid], http, traffic.json),
    ]


def main(seconds: float = 4.0, only: str = "") -> None:
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        for case in (case for case in _cases(stack, Path(home)) if only in case.name):
            print(f"{case.name}: {(peak := _peak(case)):.1f} calls a second at its peak")
            for deadline_ms in _DEADLINES_MS:
                uvloop.run(_offer(case, peak, seconds, deadline_ms))


if __name__ == "__main__":
    typer.run(main)
