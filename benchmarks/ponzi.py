"""The Ponzi signal's speed and quality.

python -m benchmarks.ponzi speed DATA             DATA holds the Ponzi files that docs/results/data.md lists
python -m benchmarks.ponzi quality DATA BUILT     BUILT holds what datasets/ponzi/build.py makes
python -m benchmarks.ponzi causes FILE            FILE has `bytecode` and `label`, and may have a `group`
python -m benchmarks.ponzi compiled               needs solc, from .ci/ponzi-tools
python -m benchmarks.ponzi fuzz DATA
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
import typer

from fourtell.offline.evaluation.metrics import compute_metrics
from fourtell.offline.evaluation.predictions import Predictions
from fourtell.offline.tables.reader import read_table
from fourtell.ponzi.v1.ponzi_pb2 import Pattern, ScoreRequest, Verdict
from fourtell_cli.output import write_report
from fourtell_cli.signals import local_model
from fourtell_ponzi.columns import ALIASES
from fourtell_ponzi.constants import LABELS
from fourtell_ponzi.contract import Contract
from fourtell_ponzi.features import COLUMNS, FEATURE_GROUPS
from fourtell_ponzi.training.examples import Examples, read_examples
from fourtell_ponzi.training.stacking import Stacking
from fourtell_ponzi.training.xgboost import Options, stacking
from harness.ponzi.hostile import HOSTILE
from harness.ponzi.solidity import BUILDS, compiled
from harness.ponzi.support import Scorer
from harness.processes import AUTHORISED, service

app = typer.Typer(add_completion=False)

FILES = ("contracts", "modern_presumed_benign")
THRESHOLD = Options().threshold
# Features and settings were chosen on the other three folds.
UNTOUCHED_FOLDS = (0, 1)


def _distinct_codes(file: Path, count: int) -> list[str]:
    frame = pl.read_parquet(file).unique("code_hash", keep="first", maintain_order=True)
    return frame.sample(min(count, len(frame)), seed=0)["bytecode"].to_list()


@app.command()
def speed(data: Path, count: int = 400) -> None:
    """Single gRPC calls to a real service on SQLite, with every answer committed."""
    sets = {name: _distinct_codes(data / f"{name}.parquet", count) for name in FILES}
    sets["deployed_matrices"] = pl.read_parquet(data / "deployed_matrices.parquet")["bytecode"].to_list()
    sets["hostile"] = [code.hex() for code in HOSTILE.values()]
    with tempfile.TemporaryDirectory() as home, service("ponzi", Path(home)) as ponzi:
        parent = psutil.Process(ponzi.process.pid)

        def total(measure: Callable[[psutil.Process], float]) -> float:
            return sum(map(measure, (parent, *parent.children(recursive=True))))

        def cpu_ms() -> float:
            return 1000 * total(lambda process: sum(process.cpu_times()[:2]))

        def timed(name: str, codes: list[str]) -> dict[str, Any]:
            before, wall = cpu_ms(), []
            for code in codes:
                began = time.perf_counter()
                ponzi.stub.Score(ScoreRequest(bytecode=code), metadata=AUTHORISED)
                wall.append(1000 * (time.perf_counter() - began))
            cpu = (cpu_ms() - before) / len(codes)
            spread = dict(zip(("median_ms", "p99_ms", "worst_ms"), np.percentile(wall, [50, 99, 100]), strict=True))
            return {"contracts": name, "calls": len(codes)} | spread | {"mean_cpu_ms": cpu}

        timed("warm-up", ["0x345f5500"] * 20)
        rows = [timed(f"{name}, {state}", codes) for name, codes in sets.items() for state in ("unseen", "known")]
        memory = total(lambda process: process.memory_info().rss) / 2**20
    write_report({"load_average": psutil.getloadavg()[0], "service_mb": memory, "calls": rows}, as_json=False)


def _measured(name: str, examples: Examples, scores: np.ndarray) -> dict[str, Any]:
    both = np.column_stack([1 - scores, scores])
    found = compute_metrics(Predictions(LABELS, examples.labels, both, name, THRESHOLD, examples.families))
    return {"folds": name} | {measure: found[measure] for measure in ("pr_auc", "precision", "recall", "f1")}


def _only(groups: Iterable[str], examples: Examples) -> Examples:
    kept = np.zeros(len(COLUMNS), np.float32)
    kept[[COLUMNS[name] for group in groups for name in FEATURE_GROUPS[group]]] = 1
    return replace(examples, features=examples.features * kept)


def _joined(*parts: Examples) -> Examples:
    """The files' families are numbered apart, and each keeps its fold."""
    apart = [replace(part, families=part.families + place * 10**6) for place, part in enumerate(parts)]
    return Examples(*(np.concatenate([getattr(part, field.name) for part in apart]) for field in fields(Examples)))


def _out_of_fold(model: Stacking, examples: Examples) -> np.ndarray:
    scores = np.empty(len(examples.labels))
    for fold in np.unique(examples.folds).tolist():
        scores[examples.folds == fold] = model.score_fold(fold, examples[examples.folds == fold])
    return scores


def _verdicts(name: str, examples: Examples, scores: np.ndarray) -> dict[str, Any]:
    flagged = scores >= THRESHOLD
    inconclusive = examples.assessable & examples.inconclusive & ~flagged
    counts = {"assessed": examples.assessable, "flagged": flagged, "inconclusive": inconclusive}
    return {"contracts": name} | {column: int(rows.sum()) for column, rows in counts.items()}


@app.command()
def quality(data: Path, built: Path) -> None:
    """Every score comes from a model that was trained without that row's fold, or without its whole file."""
    files = [data / "contracts", built / "modern_benign", data / "deployed_matrices", built / "written"]
    tables = [read_table(file.with_suffix(".parquet"), ALIASES) for file in (*files, data / "recompiled_variants")]
    contracts, modern, matrices, written, variants = (read_examples([table]) for table in tables)
    starter = stacking(_joined(contracts, modern, matrices, written), {}, 0)
    scores, untouched = _out_of_fold(starter, contracts), np.isin(contracts.folds, UNTOUCHED_FOLDS)
    folds = [
        _measured("all five", contracts, scores),
        _measured("0 and 1", contracts[untouched], scores[untouched]),
    ]

    behaviour = ("structure", "coin_behaviour", "behaviour")
    without_matrices = stacking(_only(behaviour, _joined(contracts, modern, written)), {}, 0)
    sets = {
        "modern, presumed benign": modern,
        "written schemes": written[written.labels == 1],
        "written look-alikes": written[written.labels == 0],
        "recompiled schemes": variants[variants.labels == 1],
    }
    verdicts = [_verdicts(name, rows, _out_of_fold(starter, rows)) for name, rows in sets.items()]
    by_behaviour = _out_of_fold(without_matrices, _only(behaviour, matrices))
    verdicts.append(_verdicts("matrices, never learned, by behaviour and data flow", matrices, by_behaviour))
    gaining = int(matrices.features[:, COLUMNS["investors_gain"]].sum())
    report = {"contracts.parquet": folds, "verdicts": verdicts, "matrices in which investors gain": gaining}
    write_report(report, as_json=False)


@app.command()
def causes(file: Path) -> None:
    """The starter's verdicts on a labelled file, and what the simulation saw in its schemes."""
    score, frame = Scorer(local_model("ponzi")), pl.read_parquet(file)
    replies = [score(bytecode=code) for code in frame["bytecode"]]
    frame = frame.with_columns(
        verdict=pl.Series([Verdict.Name(reply.verdict) for reply in replies]),
        pattern=pl.Series([Pattern.Name(reply.evidence.pattern) for reply in replies]),
    )
    groups = [name for name in ("label", "group") if name in frame.columns]
    verdicts = frame.group_by(*groups, "verdict").len().sort(*groups, "verdict")
    flagged = (pl.col("verdict") == "VERDICT_PONZI").sum()
    patterns = frame.filter(label=1).group_by("pattern").agg(pl.len(), flagged=flagged).sort("len", descending=True)
    write_report({"verdicts": verdicts.to_dicts(), "schemes by pattern": patterns.to_dicts()}, as_json=False)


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
    codes = [bytes.fromhex(code[2:]) for name in FILES for code in _distinct_codes(data / f"{name}.parquet", 4000)]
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
