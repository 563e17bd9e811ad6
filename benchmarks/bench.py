"""`make bench`: Fourtell with its defaults beside bare model servers, in turns. Leave the machine idle.

python -m benchmarks.bench [card] [postgres] [text] [growth] [files] [--runs 3] [--seconds 4]
"""

import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import orjson
import psutil
import typer
from tritonclient.grpc import service_pb2

from benchmarks import payments
from benchmarks.measuring import Case, compare
from benchmarks.peer_servers import peer_server
from benchmarks.traffic import CARD, SENTIMENT, SqliteTraffic, Traffic, cycling, gateway_to, posts
from fourtell.card.v1.card_pb2 import ScoreBatchResponse, ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_REVIEW
from fourtell.inference.model import Model
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell_card import offline
from fourtell_cli.reading import table_for
from fourtell_cli.signals import local_model
from harness.load import Grpc, GrpcStream, Http
from harness.postgres import running_postgres
from harness.processes import AUTHORISED, COMMAND, environment, fourtell, service, wait_for
from harness.triton import running_triton

# Ten million payments.
_MANY_REGIONS, _LONE_RATE = 200, 100
_MLSERVER, _ASSEMBLED, _CARD = "MLServer, 32 callers", "FastAPI + Feast + XGBoost, 32 callers", "card, gRPC, 32 callers"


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


def card(stack: ExitStack, scratch: Path) -> list[Case]:
    traffic, rows = SqliteTraffic(), _feature_rows(scratch)
    (mlserver, ml_port), (fastapi, web_port), (feast, feast_port) = (
        stack.enter_context(peer_server(name, scratch)) for name in ("mlserver", "card_fastapi", "card_feast")
    )
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, rows.shape[1]]}
    tensors = cycling(
        [
            service_pb2.ModelInferRequest(
                model_name="card", inputs=[tensor | {"contents": {"fp32_contents": row}}]
            ).SerializeToString()
            for row in rows.tolist()
        ]
    )
    (policy := scratch / "policy.yaml").write_text(
        "rules: [{name: held, when: has(attributes.held), action: ACTION_REVIEW}]"
    )
    fourtell("card", "set-policy", policy, home=traffic.home)
    ours = stack.enter_context(service("card", traffic.home))
    gateway, triton_url = gateway_to(stack, scratch, "card", ours.port), stack.enter_context(running_triton(scratch))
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
        Case(_MLSERVER, [mlserver.pid], to_mlserver, tensors),
        Case(
            "FastAPI + XGBoost, 32 callers",
            [fastapi.pid],
            partial(Http, web_port, "/score"),
            cycling([orjson.dumps({"features": row}) for row in rows.tolist()]),
        ),
        Case(_ASSEMBLED, [feast.pid], partial(Http, feast_port, "/score"), traffic.json),
        Case(_CARD, [ours.process.pid], to_us, traffic.single, against=(_MLSERVER, _ASSEMBLED)),
        Case(
            "card, every payment held, 32 callers",
            [ours.process.pid],
            to_us,
            partial(traffic.single, attributes={"held": True}),
            check=lambda reply: ScoreResponse.FromString(reply).action == ACTION_REVIEW,
            against=(_CARD,),
        ),
        Case(
            "card, Triton, 32 callers",
            [remote.process.pid, triton],
            partial(Grpc, remote.port, CARD + "Score"),
            traffic.single,
            check=lambda reply: not ScoreResponse.FromString(reply).fallback,
            against=(_MLSERVER,),
        ),
        Case(
            "card, gateway, 32 callers",
            [ours.process.pid, gateway.process.pid],
            partial(Http, gateway.port, "/v1/card/score"),
            traffic.json,
            against=(_MLSERVER, _ASSEMBLED),
        ),
        Case("MLServer, 100 a second", [mlserver.pid], to_mlserver, tensors, _LONE_RATE),
        Case(
            "card, gRPC, 100 a second",
            [ours.process.pid],
            to_us,
            traffic.single,
            _LONE_RATE,
            against=("MLServer, 100 a second",),
        ),
        Case(
            "card, one stream, 512 under way",
            [ours.process.pid],
            partial(GrpcStream, ours.port, CARD + "ScoreStream"),
            traffic.single,
            callers=512,
            check=lambda reply: ScoreResponse.FromString(reply).HasField("fraud_probability"),
            against=(_MLSERVER,),
        ),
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
            against=(_MLSERVER,),
        ),
    ]


def postgres(stack: ExitStack, scratch: Path) -> list[Case]:
    """With one region's month of history, since there is no quick way to copy it."""
    server = stack.enter_context(running_postgres(durable=True))
    store = {"FOURTELL_DATABASE_URL": (url := server.new_database())}
    fourtell(
        "card",
        "backfill",
        payments.write_file(scratch / "month.parquet", payments.REGION_ROWS, 1),
        home=scratch,
        **store,
    )
    ours, traffic = stack.enter_context(service("card", scratch, **store)), Traffic(url, 1)
    both = [ours.process.pid, server.processes()[0].pid]
    return [
        Case("card on PostgreSQL, gRPC, 32 callers", both, partial(Grpc, ours.port, CARD + "Score"), traffic.single)
    ]


def text(stack: ExitStack, scratch: Path) -> list[Case]:
    headlines = posts()
    as_json = cycling([orjson.dumps({"text": each}) for each in headlines])
    as_proto = cycling([sentiment_pb2.ScoreRequest(text=each).SerializeToString() for each in headlines])
    peer, port = stack.enter_context(peer_server("text_fastapi", scratch))
    sarcasm = stack.enter_context(service("sarcasm", scratch))
    ours = stack.enter_context(service("sentiment", scratch, FOURTELL_SARCASM_ADDRESS=f"127.0.0.1:{sarcasm.port}"))
    gateway, both = gateway_to(stack, scratch, "sentiment", ours.port), [ours.process.pid, sarcasm.process.pid]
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
    usual, large = SqliteTraffic(), SqliteTraffic(_MANY_REGIONS)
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


_PARTS = {part.__name__: part for part in (card, postgres, text, growth, files)}


def main(
    parts: Annotated[list[str] | None, typer.Argument()] = None, runs: int = 3, seconds: float = 4.0, only: str = ""
) -> None:
    """`only` keeps the cases whose names hold it."""
    for name in parts or _PARTS:
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            cases = _PARTS[name](stack, Path(scratch))
            compare([case for case in cases if only in case.name], runs, seconds)


if __name__ == "__main__":
    typer.run(main)
