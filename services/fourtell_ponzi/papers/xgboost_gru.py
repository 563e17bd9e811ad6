"""Hossain, Shuvo and Uddin (2025), doi 10.11591/ijict.v14i1.pp50-58: XGBoost and a GRU under an XGBoost.

Where the paper leaves a choice open: the engineered features are opcode and n-gram shares, cut to the 64 with
the most gain; the GRU has 32 units, reads the first 384 live opcodes and is max-pooled over them; the top
learner is fed out-of-fold probabilities. Min-max scaling is left out, since it cannot change a tree.
"""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import xgboost
from pydantic import BaseModel, Field
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import nn

from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.offline.evaluation.metrics import threshold_metrics
from fourtell.offline.training.export import booster_graph, check_graph, export_network
from fourtell.offline.training.job import Job
from fourtell_ponzi.counts import COUNT_NAMES
from fourtell_ponzi.features import FEATURE_NAMES
from fourtell_ponzi.inputs import FEATURES, TOKENS, token_rows
from fourtell_ponzi.training.examples import Examples, read_examples
from fourtell_ponzi.training.families import folds_of
from fourtell_ponzi.training.graphs import save_joined
from fourtell_ponzi.training.manifests import finish_bundle
from fourtell_ponzi.training.stacking import Stacking

_PAPER = {"accuracy": 0.9683, "precision": 0.7838, "recall": 0.6445, "f1": 0.7073, "roc_auc": 0.93}
_THRESHOLD = 0.5
_TREES = {"objective": "binary:logistic", "base_score": 0.1, "max_bin": 64}
_BATCH = 64


class Options(BaseModel, extra="forbid"):
    features: int = Field(64, ge=1)
    length: int = Field(384, ge=8, le=32_768)
    units: int = Field(32, ge=1)
    epochs: int = Field(6, ge=1)


class Gru(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(257, 16, padding_idx=0)
        self.gru = nn.GRU(16, units, batch_first=True)
        self.head = nn.Linear(units, 2)

    def logits(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.gru(self.embedding(tokens))[0].amax(dim=1))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.logits(tokens).softmax(dim=1)


def _train_gru(options: Options, seed: int, examples: Examples) -> Gru:
    torch.manual_seed(seed)
    network = Gru(options.units)
    tokens, labels = torch.from_numpy(token_rows(list(examples.opcodes), options.length)), torch.tensor(examples.labels)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(options.epochs):
        for batch in torch.randperm(len(labels)).split(_BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network.logits(tokens[batch]), labels[batch]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
    return network.eval()


@dataclass(frozen=True)
class Learners:
    columns: np.ndarray
    trees: xgboost.Booster
    network: Gru
    length: int

    @classmethod
    def fit(cls, options: Options, seed: int, examples: Examples) -> "Learners":
        def grow(columns: np.ndarray, share: float) -> xgboost.Booster:
            rows = xgboost.DMatrix(examples.features[:, columns], examples.labels)
            return xgboost.train(_TREES | {"seed": seed, "eta": 0.15, "colsample_bytree": share}, rows, 100)

        every = np.arange(len(COUNT_NAMES))
        gains = grow(every, 0.2).get_score(importance_type="total_gain")
        best = np.argsort([-np.sum(gains.get(f"f{column}", 0)) for column in every])[: options.features]
        return cls(best, grow(best, 0.5), _train_gru(options, seed, examples), options.length)

    def tokens(self, examples: Examples) -> np.ndarray:
        return token_rows(list(examples.opcodes), self.length)

    def outputs(self, examples: Examples) -> np.ndarray:
        with torch.no_grad():
            read = [self.network(batch)[:, 1] for batch in torch.from_numpy(self.tokens(examples)).split(256)]
        return np.column_stack(
            [self.trees.inplace_predict(examples.features[:, self.columns]), torch.cat(read).numpy()]
        )


@dataclass(frozen=True)
class MetaLearner:
    trees: xgboost.Booster

    @classmethod
    def fit(cls, outputs: np.ndarray, examples: Examples) -> "MetaLearner":
        shape = {"max_depth": 2, "eta": 0.1, "monotone_constraints": (1, 1)}
        return cls(xgboost.train(_TREES | shape, xgboost.DMatrix(outputs, examples.labels), 80))

    def probabilities(self, outputs: np.ndarray, examples: Examples) -> np.ndarray:
        return self.trees.inplace_predict(outputs)


_PROGRAM = f"""
    chosen = Gather<axis=1>({FEATURES}, columns)
    by_trees = Trees(chosen)
    by_network = Network({TOKENS})
    by_both = Concat<axis=1>(by_trees, by_network)
    outputs = Gather<axis=1>(by_both, ponzi_columns)
    probabilities = Meta(outputs)
"""


def _export(learners: Learners, meta: MetaLearner, sample: Examples, path: Path) -> None:
    tokens = {TOKENS: learners.tokens(sample)}
    with tempfile.TemporaryDirectory() as scratch:
        export_network(learners.network, tokens, Path(scratch, GRAPH))
        network = onnx.load(Path(scratch, GRAPH))
    parts = {"Trees": booster_graph(learners.trees, "x"), "Network": network, "Meta": booster_graph(meta.trees, "x")}
    inputs = f"float[N, {len(FEATURE_NAMES)}] {FEATURES}, int64[N, {learners.length}] {TOKENS}"
    save_joined(path, inputs, _PROGRAM, parts, {"columns": learners.columns, "ponzi_columns": np.array([1, 3])})
    ponzi = meta.probabilities(learners.outputs(sample), sample)
    check_graph(path, {FEATURES: sample.features} | tokens, np.column_stack([1 - ponzi, ponzi]), 1e-4)


def stacking(examples: Examples, settings: Mapping[str, Any], seed: int) -> Stacking[Learners, MetaLearner]:
    return Stacking(examples, partial(Learners.fit, Options(**settings), seed), MetaLearner.fit)


def train(job: Job) -> Manifest:
    settings = job.options(Options).model_dump()
    examples = read_examples(job.tables, job.seed)
    learners, meta = (stacked := stacking(examples, settings, job.seed)).fit()
    _export(learners, meta, examples[np.argsort(-examples.labels, kind="stable")[:400:4]], job.folder / GRAPH)
    notes = [
        "The method of Hossain, Shuvo and Uddin (2025), doi 10.11591/ijict.v14i1.pp50-58.",
        "It reads opcodes alone. The evidence in a reply plays no part in its probability.",
    ]
    return finish_bundle(job, stacked, meta, settings, _THRESHOLD, method="xgboost-gru", notes=notes)


def reproduce(job: Job, protocol: str) -> dict[str, Any]:
    settings = job.options(Options).model_dump()
    examples = read_examples(job.tables, job.seed)
    if protocol == "published":
        rows = len(examples.labels)
        examples = replace(examples, folds=folds_of(np.arange(rows), examples.labels, [None] * rows, job.seed))
        labels, scores = examples.labels[examples.folds == 0], stacking(examples, settings, job.seed).score_fold(0)
        split = "a random 80/20 split, which leaves clones of test rows in training"
    else:
        labels, scores = examples.labels, stacking(examples, settings, job.seed).out_of_fold()
        split = "every row, scored by a model trained without its family's fold"
    labels, scores = labels[~np.isnan(scores)], scores[~np.isnan(scores)]
    ours = threshold_metrics(labels, scores >= _THRESHOLD)
    ours |= {"roc_auc": roc_auc_score(labels, scores), "pr_auc": average_precision_score(labels, scores)}
    return {
        "evaluated_on": split,
        "rows": len(labels),
        "positives": int(labels.sum()),
        "figures": [{"measure": name, "ours": float(value), "paper": _PAPER.get(name)} for name, value in ours.items()],
    }
