"""`make bench`: Fourtell with its defaults beside bare model servers, in turns. Leave the machine idle.

python -m benchmarks.bench [card] [text] [growth] [files] [--runs 3] [--seconds 4]
"""

import itertools
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import orjson
import polars as pl
import psutil
import typer
import uvloop
from tritonclient.grpc import service_pb2

from benchmarks import payments
from benchmarks.load import Grpc, Http, closed_loop, fixed_rate
from benchmarks.peer_servers import CACHE, peer_server
from fourtell.card.v1.card_pb2 import ScoreBatchRequest, ScoreBatchResponse, ScoreResponse
from fourtell.messages import to_json
from fourtell.models.model import Model
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell_card import offline
from fourtell_cli.options import table_for
from fourtell_cli.signals import local_model
from tests.support.needs import ROOT
from tests.support.processes import AUTHORISED, COMMAND, environment, fourtell, free_port, service, wait_for
from tests.support.triton import running_triton

CARD, SENTIMENT = "/fourtell.card.v1.CardService/", "/fourtell.sentiment.v1.SentimentService/"
# A million payments, and ten million.
_REGIONS, _MANY_REGIONS = 20, 200
_CALLERS, _LONE_RATE, _MOST_PER_SECOND = 32, 100, 12_000


@dataclass(frozen=True)
class Case:
    name: str
    processes: list[int]
    target: Callable[[], Grpc | Http]
    # Gives at least so many bodies.
    bodies: Callable[[int], Iterator[bytes]]
    # Calls a second on a timetable. Without it, `callers` send as fast as they are answered.
    rate: float = 0
    callers: int = _CALLERS
    items: int = 1
    check: Callable[[bytes], bool] = bool


def _tree(ids: list[int]) -> list[psutil.Process]:
    return [each for parent in map(psutil.Process, ids) for each in (parent, *parent.children(recursive=True))]


def _measure(case: Case, seconds: float) -> dict[str, float]:
    bodies, tree = (
        case.bodies(round(seconds * (case.rate or _MOST_PER_SECOND / case.items)) + case.callers),
        _tree(case.processes),
    )
    before = sum(sum(each.cpu_times()[:2]) for each in tree)
    run = uvloop.run(
        fixed_rate(case.target(), bodies, case.rate, seconds)
        if case.rate
        else closed_loop(case.target(), bodies, case.callers, seconds)
    )
    if run.failed or not case.check(run.last_reply):
        raise SystemExit(f"{case.name}: {run.failed} calls failed, and the last reply was {run.last_reply[:300]!r}")
    cpu = sum(sum(each.cpu_times()[:2]) for each in tree) - before
    return {
        "items/s": run.rate * case.items,
        "CPU ms/item": cpu * 1e3 / len(run.latencies) / case.items,
        "p50 ms": run.milliseconds(50),
        "p99 ms": run.milliseconds(99),
        "MB": sum(each.memory_info().rss for each in tree) / 1e6,
    }


def compare(cases: list[Case], runs: int, seconds: float) -> None:
    """Prints each figure's median, and its range."""
    found: dict[str, list[dict[str, float]]] = defaultdict(list)
    for case in cases:
        _measure(case, 0.3)
    for _, case in itertools.product(range(runs), cases):
        found[case.name].append(_measure(case, seconds))
    for name, results in found.items():
        columns = {key: [each[key] for each in results] for key in results[0]}
        print(
            f"{name}\n   "
            + "; ".join(
                f"{key} {statistics.median(each):.4g} ({min(each):.4g} to {max(each):.4g})"
                for key, each in columns.items()
            ),
            flush=True,
        )


class Traffic:
    """New payments for a store, which carries on where its last run ended."""

    def __init__(self, regions: int) -> None:
        self.home, self._regions = CACHE / f"history-{regions}", regions
        if not (self.home / "built").exists():
            shutil.rmtree(self.home, ignore_errors=True)
            payments.build_history(self.home, regions)

    def _next(self, count: int, card_id: str) -> Iterator[dict]:

        with closing(sqlite3.connect(self.home / "fourtell.db")) as store:
            (latest,) = store.execute("SELECT max(latest_time) FROM card_heads").fetchone()
        return itertools.islice(payments.payments(self._regions, latest, time.time_ns(), card_id), count)

    def single(self, count: int, card_id: str = "") -> Iterator[bytes]:
        return iter([payments.as_request(each).SerializeToString() for each in self._next(count, card_id)])

    def json(self, count: int) -> Iterator[bytes]:
        requests = (payments.as_request(each) for each in self._next(count, ""))
        return iter(
            [orjson.dumps({name: value for name, value in to_json(each).items() if value}) for each in requests]
        )

    def batches(self, count: int) -> Iterator[bytes]:
        requests = map(payments.as_request, self._next(count * 256, ""))
        return iter(
            [ScoreBatchRequest(items=itertools.islice(requests, 256)).SerializeToString() for _ in range(count)]
        )


def _feature_rows(scratch: Path) -> np.ndarray:
    """What our model is given for such payments, which is what the peers are sent."""
    model, seen = local_model("card"), []

    class Recording:
        name = "recording"

        def run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
            seen.extend(inputs.values())
            return model.inference.run(inputs)

    list(
        offline.score(
            table_for("card", payments.write_file(scratch / "rows.parquet", 20_000, 1), None),
            Model(model.bundle, Recording()),
        )
    )
    return np.concatenate(seen)[-2000:]


def _cycling(bodies: list[bytes]) -> Callable[[int], Iterator[bytes]]:
    endless = itertools.cycle(bodies)
    return lambda count: endless


def _gateway(stack: ExitStack, scratch: Path, domain: str, port: int):
    nowhere = {
        f"FOURTELL_{name}_ADDRESS": f"127.0.0.1:{free_port()}" for name in ("CARD", "PONZI", "SENTIMENT", "SARCASM")
    }
    gateway = stack.enter_context(
        service("gateway", scratch, ready=False, **nowhere | {f"FOURTELL_{domain}_ADDRESS": f"127.0.0.1:{port}"})
    )
    time.sleep(1)
    return gateway


def card(stack: ExitStack, scratch: Path) -> list[Case]:
    traffic, rows = Traffic(_REGIONS), _feature_rows(scratch)
    (mlserver, ml_port), (fastapi, web_port) = (
        stack.enter_context(peer_server(name, scratch)) for name in ("mlserver", "card_fastapi")
    )
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, rows.shape[1]]}
    tensors = _cycling(
        [
            service_pb2.ModelInferRequest(
                model_name="card", inputs=[tensor | {"contents": {"fp32_contents": row}}]
            ).SerializeToString()
            for row in rows.tolist()
        ]
    )
    ours = stack.enter_context(service("card", traffic.home))
    gateway, triton_url = _gateway(stack, scratch, "CARD", ours.port), stack.enter_context(running_triton(scratch))
    (triton,) = [child.pid for child in psutil.Process().children() if "tritonserver" in child.name()]
    remote = stack.enter_context(service("card", traffic.home, FOURTELL_TRITON_URL=triton_url))
    wait_for(
        lambda: (
            not remote.stub.Score(
                payments.as_request(next(payments.payments(1, 0, time.time_ns(), "warm"))), metadata=AUTHORISED
            ).fallback
        ),
        "Triton",
    )
    to_mlserver, to_us = (
        partial(Grpc, ml_port, "/inference.GRPCInferenceService/ModelInfer"),
        partial(Grpc, ours.port, CARD + "Score"),
    )
    return [
        Case("MLServer, 32 callers", [mlserver.pid], to_mlserver, tensors),
        Case(
            "FastAPI + XGBoost, 32 callers",
            [fastapi.pid],
            partial(Http, web_port, "/score"),
            _cycling([orjson.dumps({"features": row}) for row in rows.tolist()]),
        ),
        Case("card, gRPC, 32 callers", [ours.process.pid], to_us, traffic.single),
        Case(
            "card, Triton, 32 callers",
            [remote.process.pid, triton],
            partial(Grpc, remote.port, CARD + "Score"),
            traffic.single,
            check=lambda reply: not ScoreResponse.FromString(reply).fallback,
        ),
        Case(
            "card, gateway, 32 callers",
            [ours.process.pid, gateway.process.pid],
            partial(Http, gateway.port, "/v1/card/score"),
            traffic.json,
        ),
        Case("MLServer, 100 a second", [mlserver.pid], to_mlserver, tensors, _LONE_RATE),
        Case("card, gRPC, 100 a second", [ours.process.pid], to_us, traffic.single, _LONE_RATE),
        Case(
            "card, batches of 256, 2 callers",
            [ours.process.pid],
            partial(Grpc, ours.port, CARD + "ScoreBatch"),
            traffic.batches,
            callers=2,
            items=256,
            check=lambda reply: all(
                each.HasField("fraud_probability") for each in ScoreBatchResponse.FromString(reply).results
            ),
        ),
    ]


def text(stack: ExitStack, scratch: Path) -> list[Case]:
    headlines = pl.read_csv(ROOT / "benchmarks/data/market_posts.csv")["text"].to_list()
    as_json = _cycling([orjson.dumps({"text": each}) for each in headlines])
    as_proto = _cycling([sentiment_pb2.ScoreRequest(text=each).SerializeToString() for each in headlines])
    peer, port = stack.enter_context(peer_server("text_fastapi", scratch))
    sarcasm = stack.enter_context(service("sarcasm", scratch))
    ours = stack.enter_context(service("sentiment", scratch, FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{sarcasm.port}"))
    gateway, both = _gateway(stack, scratch, "SENTIMENT", ours.port), [ours.process.pid, sarcasm.process.pid]
    return [
        *(
            Case(
                f"BERT-base pipeline, batches of {size}, 32 callers",
                [peer.pid],
                partial(Http, port, f"/score/{size}"),
                as_json,
            )
            for size in (4, 8, 16, 32)
        ),
        Case(
            "sentiment with sarcasm, gRPC, 32 callers",
            both,
            partial(Grpc, ours.port, SENTIMENT + "Score"),
            as_proto,
            check=lambda reply: sentiment_pb2.ScoreResponse.FromString(reply).HasField("sarcasm_probability"),
        ),
        Case(
            "sentiment with sarcasm, gateway, 40 a second",
            [*both, gateway.process.pid],
            partial(Http, gateway.port, "/v1/sentiment/score"),
            as_json,
            40,
        ),
    ]


def growth(stack: ExitStack, scratch: Path) -> list[Case]:
    usual, large = Traffic(_REGIONS), Traffic(_MANY_REGIONS)
    if not (busy := usual.home / "busy.parquet").exists():
        fourtell("card", "backfill", payments.write_file(busy, payments.BUSY_ROWS, 2, "busy", seed=1), home=usual.home)
    # Otherwise every call for the busy card would be held, and would include its reasons.
    (scratch / "policy.yaml").write_text("thresholds: {review: 1}")
    (scratch / "built-in.yaml").write_text(fourtell("card", "get-policy", 0, home=usual.home).stdout)
    for traffic in (usual, large):
        fourtell("card", "set-policy", scratch / "policy.yaml", home=traffic.home)
        stack.callback(fourtell, "card", "set-policy", scratch / "built-in.yaml", home=traffic.home)
    one, ten = (stack.enter_context(service("card", traffic.home)) for traffic in (usual, large))
    cases = {"1 million payments": (one, usual.single), "10 million payments": (ten, large.single)}
    cases["a card with 100,000 payments"] = (one, partial(usual.single, card_id="busy"))
    return [
        Case(f"{name}, 150 a second", [each.process.pid], partial(Grpc, each.port, CARD + "Score"), bodies, 150)
        for name, (each, bodies) in cases.items()
    ]


def files(stack: ExitStack, scratch: Path) -> list[Case]:
    for regions in (1, 10):
        path = payments.write_file(scratch / "payments.parquet", rows := regions * payments.REGION_ROWS, regions)
        began = time.perf_counter()
        process = subprocess.Popen(
            [*COMMAND, "score", "card", path, "--format=jsonl"], env=environment(scratch), stdout=subprocess.DEVNULL
        )
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            raise SystemExit("fourtell score failed")
        print(
            f"score, {rows:,} rows\n   {time.perf_counter() - began:.1f} s; {peak / 1e6:.0f} MB",
            flush=True,
        )
    return []


def main(
    parts: Annotated[list[str] | None, typer.Argument()] = None, runs: int = 3, seconds: float = 4.0, only: str = ""
) -> None:
    """`only` keeps the cases whose names hold it."""
    for name in parts or ("card", "text", "growth", "files"):
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            cases = {"card": card, "text": text, "growth": growth, "files": files}[name](stack, Path(scratch))
            compare([case for case in cases if only in case.name], runs, seconds)


if __name__ == "__main__":
    typer.run(main)
