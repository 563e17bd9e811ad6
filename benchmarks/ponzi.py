"""The Ponzi signal's speed and quality.

python -m benchmarks.ponzi speed DATA      DATA holds contracts.parquet, modern_presumed_benign.parquet
python -m benchmarks.ponzi quality DATA    and recompiled_variants.parquet
python -m benchmarks.ponzi compiled        needs solc, from .ci/ponzi-tools
python -m benchmarks.ponzi fuzz DATA
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
import typer

from fourtell.offline.evaluation.metrics import figures
from fourtell.offline.evaluation.predictions import Predictions
from fourtell.offline.tables.reader import read_table
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest, Verdict
from fourtell_cli.output import write_report
from fourtell_cli.signals import local_model
from fourtell_ponzi.columns import ALIASES
from fourtell_ponzi.constants import LABELS
from fourtell_ponzi.features import COLUMNS, FEATURE_GROUPS
from fourtell_ponzi.profile import Contract
from fourtell_ponzi.training.examples import Examples, read_examples
from fourtell_ponzi.training.xgboost import Options, stacking
from harness.processes import AUTHORISED, service
from tests.ponzi.hostile import HOSTILE
from tests.ponzi.solidity import BUILDS, compiled
from tests.ponzi.support import Scorer

app = typer.Typer(add_completion=False)

FILES = ("contracts", "modern_presumed_benign", "recompiled_variants")
THRESHOLD = Options().threshold
# Features and settings were chosen on the other three folds.
UNTOUCHED_FOLDS = (0, 1)


def _distinct_codes(file: Path, count: int) -> list[str]:
    frame = pl.read_parquet(file).unique("code_hash", keep="first", maintain_order=True)
    return frame.sample(min(count, len(frame)), seed=0)["bytecode"].to_list()


@app.command()
def speed(data: Path, count: int = 400) -> None:
    """Single gRPC calls to a real service on SQLite, with every answer committed."""
    sets = {name: _distinct_codes(data / f"{name}.parquet", count) for name in FILES[:2]}
    sets["hostile"] = [code.hex() for code in HOSTILE.values()]
    with tempfile.TemporaryDirectory() as home, service("ponzi", Path(home)) as ponzi:
        process = psutil.Process(ponzi.process.pid)

        def timed(name: str, codes: list[str]) -> dict[str, Any]:
            before, wall = sum(process.cpu_times()[:2]), []
            for code in codes:
                began = time.perf_counter()
                ponzi.stub.Score(ScoreRequest(bytecode=code), metadata=AUTHORISED)
                wall.append(1000 * (time.perf_counter() - began))
            cpu = 1000 * (sum(process.cpu_times()[:2]) - before) / len(codes)
            spread = dict(zip(("median_ms", "p99_ms", "worst_ms"), np.percentile(wall, [50, 99, 100]), strict=True))
            return {"contracts": name, "calls": len(codes)} | spread | {"mean_cpu_ms": cpu}

        timed("warm-up", ["0x345f5500"] * 20)
        rows = [timed(f"{name}, {state}", codes) for name, codes in sets.items() for state in ("unseen", "known")]
        memory = process.memory_info().rss / 2**20
    write_report({"load_average": psutil.getloadavg()[0], "service_mb": memory, "calls": rows}, as_json=False)


def _measured(name: str, examples: Examples, scores: np.ndarray) -> dict[str, Any]:
    both = np.column_stack([1 - scores, scores])
    found = figures(Predictions(LABELS, examples.truth, both, name, THRESHOLD, examples.families))
    return {"model": name} | {measure: found[measure] for measure in ("pr_auc", "precision", "recall", "f1")}


def _only(groups: Iterable[str], examples: Examples) -> Examples:
    kept = np.zeros(len(COLUMNS), np.float32)
    kept[[COLUMNS[name] for group in groups for name in FEATURE_GROUPS[group]]] = 1
    return replace(examples, features=examples.features * kept)


@app.command()
def quality(data: Path) -> None:
    """Every score comes from a model that was trained on contracts.parquet without that row's fold."""
    tables = [read_table(data / f"{name}.parquet", ALIASES) for name in FILES]
    contracts, modern, variants = (read_examples([table]) for table in tables)
    default = stacking(contracts, {}, 0)
    scores = default.out_of_fold()

    def flagged(examples: Examples) -> np.ndarray:
        found = np.empty(len(examples.truth))
        for fold in np.unique(examples.folds).tolist():
            found[examples.folds == fold] = default.score_fold(fold, examples[examples.folds == fold])
        return found >= THRESHOLD

    untouched = np.isin(contracts.folds, UNTOUCHED_FOLDS)
    models = [
        _measured("default", contracts, scores),
        _measured("default, folds 0 and 1", contracts[untouched], scores[untouched]),
        _measured("default, scheme_floor=0", contracts, stacking(contracts, {"scheme_floor": 0}, 0).out_of_fold()),
    ]
    for groups in ("counts", "structure", "behaviour", "counts structure", "counts structure behaviour"):
        models.append(_measured(groups, contracts, stacking(_only(groups.split(), contracts), {}, 0).out_of_fold()))

    original = dict(zip(contracts.names, scores >= THRESHOLD, strict=True))
    recalls = (
        pl.DataFrame({"variant": tables[2].text("variant"), "recall": flagged(variants)})
        .with_columns(of_originals=pl.Series([bool(original[name]) for name in variants.names]))
        .filter(variants.truth == 1)
    )
    recalls = pl.concat([recalls, recalls.with_columns(variant=pl.lit("all"))]).group_by("variant")
    tokens, modern_flags = tables[1].text("source").str.contains("top-tokens").to_numpy(), flagged(modern)
    report = {
        "modern contracts flagged": f"{modern_flags.sum()} of {modern.assessable.sum()}",
        "top tokens flagged": f"{modern_flags[tokens].sum()} of {modern.assessable[tokens].sum()}",
        "models": models,
        "recompiled schemes": recalls.agg(pl.len(), pl.all().mean()).sort("variant").to_dicts(),
        "simulation shows early investors gain": _shown(contracts, modern),
    }
    write_report(report, as_json=False)


def _shown(contracts: Examples, modern: Examples) -> list[dict[str, Any]]:
    sets = {"ponzi": contracts[contracts.truth == 1], "other": contracts[contracts.truth == 0], "modern": modern}
    return [
        {
            "label": name,
            "families": len(set(rows.families[rows.features[:, COLUMNS["early_investors_gain"]] == 1])),
            "of": len(set(rows.families)),
        }
        for name, rows in sets.items()
    ]


@app.command("compiled")
def newly_compiled() -> None:
    """The starter on the test contracts, as deployed code from each of three builds."""
    score = Scorer(local_model("ponzi"))
    rows = [
        {"file": contract.file, "name": f"{name} ({build})"}
        | {"flagged": score(Contract.given(contract.creation).code).verdict == Verdict.VERDICT_PONZI}
        for build in BUILDS
        for name, contract in compiled(build).items()
        if contract.file != "plumbing" and contract.creation
    ]
    wrong = pl.col("name").filter(pl.col("flagged") != pl.col("file").str.contains("schemes")).str.join(", ")
    summary = pl.DataFrame(rows).group_by("file").agg(pl.len(), pl.col("flagged").sum(), wrong=wrong).sort("file")
    write_report({"contracts": summary.to_dicts()}, as_json=False)


@app.command()
def fuzz(data: Path, seconds: float = 120, seed: int = 0) -> None:
    """Damages real contracts at random. It stops with the input at the first exception."""
    score, draw = Scorer(local_model("ponzi")), random.Random(seed)
    codes = [bytes.fromhex(code[2:]) for name in FILES[:2] for code in _distinct_codes(data / f"{name}.parquet", 4000)]
    codes = [code for code in codes if 50 < len(code) < 4000]
    damages: list[Callable[[bytes, int], bytes]] = [
        lambda code, at: code[:at] + draw.randbytes(1) + code[at + 1 :],
        lambda code, at: code[:at] + draw.randbytes(8) + code[at + 8 :],
        lambda code, at: code[:at] + draw.choice(codes)[at:],
    ]
    cases, worst, end = 0, 0.0, time.process_time() + seconds
    while (began := time.process_time()) < end:
        code = draw.choice(codes)
        for _ in range(draw.randint(1, 12)):
            code = draw.choice(damages)(code, draw.randrange(len(code) or 1))
        try:
            score(code)
        except BaseException:
            print(f"failed on 0x{code.hex()}")
            raise
        cases, worst = cases + 1, max(worst, time.process_time() - began)
    write_report({"cases": cases, "worst_cpu_ms": 1000 * worst}, as_json=False)


if __name__ == "__main__":
    app()
