"""A CNN, an LSTM and an MLP after the authors' sampler (Khine and Myint, IJECE 16(1), 2026,
doi 10.11591/ijece.v16i1.pp311-320).

Where the paper is silent: the sampler's "last component" is the last feature (the amount), and a
neighbour is one of the five nearest; the CNN reads the features as a sequence, and the LSTM as one step; the
weighted mean weighs members by their F1 on validation rows (under the published protocol, on training rows);
the sampler comparison uses a random forest. The ULB set's `Time` is an input only under the published protocol,
since a live payment is always later than every training row.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from torch import nn

from fourtell.conditions.values import ATTRIBUTE
from fourtell.errors import InvalidInput
from fourtell.inference.bundle import Manifest
from fourtell.offline.training.job import Job
from fourtell_card.inputs.matrix import InputBuilder
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.papers import comparison
from fourtell_card.papers.samplers import compared_samplers
from fourtell_card.training import networks
from fourtell_card.training.dataset import DataOptions, Dataset, load_dataset
from fourtell_card.training.finish import best_threshold, finish
from fourtell_card.training.inputs import build_matrix, input_spec_for

_COMBINERS = ("weighted", "mean", "vote")
_AUTHORS, _NONE = "authors'", "none"
_FOREST = "random forest"
_PAPER_F1 = {("cnn", _NONE): 0.80, ("lstm", _NONE): 0.80, ("mlp", _NONE): 0.81}
_PAPER_F1 |= {("cnn", _AUTHORS): 0.96, ("lstm", _AUTHORS): 0.94, ("mlp", _AUTHORS): 0.91}
_PAPER_F1 |= {(combiner, _AUTHORS): 1.0 for combiner in _COMBINERS}
_PAPER_SAMPLER_F1 = {_NONE: 0.87, "random over": 0.85, "random under": 0.08, "SMOTE": 0.83, "ADASYN": 0.81}
_PAPER_SAMPLER_F1 |= {"NearMiss": 0.09, "Tomek links": 0.87, _AUTHORS: 1.0}


class Options(DataOptions):
    epochs: PositiveInt = 10
    batch: PositiveInt = 64
    combiner: Literal["weighted", "mean", "vote"] = "weighted"
    # For the comparison of samplers.
    forest_trees: PositiveInt = 100


class _OneStepLstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, 50, batch_first=True)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.lstm(inputs[:, None])[0][:, 0]


def _member(name: str, width: int) -> nn.Module:
    """From scaled features to one logit."""
    layers: list[nn.Module]
    if name == "cnn":
        layers = [
            nn.Unflatten(1, (1, width)),
            nn.Conv1d(1, 16, 3),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Dropout(0.5),
            nn.Flatten(),
        ]
        size = 16 * ((width - 2) // 2)
    elif name == "lstm":
        layers, size = [_OneStepLstm(width)], 50
    else:
        layers, size = [nn.Linear(width, 16), nn.ReLU()], 16
    return nn.Sequential(*layers, nn.Linear(size, 1), nn.Flatten(0))


def _combine(scores: torch.Tensor, combiner: str, weights: torch.Tensor, thresholds: torch.Tensor) -> torch.Tensor:
    """`scores` has a column for each member. A vote is the share of members that call fraud."""
    if combiner == "vote":
        return (scores >= thresholds).float().mean(dim=1)
    return scores.mean(dim=1) if combiner == "mean" else (scores * weights).sum(dim=1)


class Ensemble(nn.Module):
    def __init__(self, scaler: networks.Scaler, members: dict[str, nn.Module], combiner: str) -> None:
        super().__init__()
        self.scaler, self.members, self.combiner = scaler, nn.ModuleDict(members), combiner
        self.weights, self.thresholds = torch.ones(len(members)) / len(members), torch.full((len(members),), 0.5)

    def member_scores(self, scaled: torch.Tensor) -> torch.Tensor:
        return torch.stack([member(scaled).sigmoid() for member in self.members.values()], dim=1)

    def weigh(self, scaled: np.ndarray, labels: np.ndarray, *, tune_thresholds: bool) -> None:
        scores = networks.run(self.member_scores, scaled).T
        if tune_thresholds:
            self.thresholds = torch.tensor([best_threshold(labels, member) for member in scores])
        merit = [
            f1_score(labels, member >= float(at)) + 1e-6 for member, at in zip(scores, self.thresholds, strict=True)
        ]
        self.weights = torch.tensor(merit, dtype=torch.float32) / sum(merit)

    def every_score(self, scaled: np.ndarray) -> dict[str, np.ndarray]:
        scores = torch.from_numpy(networks.run(self.member_scores, scaled))
        found = dict(zip(self.members, scores.T, strict=True))
        found |= {name: _combine(scores, name, self.weights, self.thresholds) for name in _COMBINERS}
        return {name: values.numpy() for name, values in found.items()}

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scores = self.member_scores(self.scaler(inputs))
        return networks.two_classes(_combine(scores, self.combiner, self.weights, self.thresholds))


def _fit(scaler: networks.Scaler, scaled: np.ndarray, labels: np.ndarray, options: Options, seed: int) -> Ensemble:
    members = {}
    for name in ("cnn", "lstm", "mlp"):
        torch.manual_seed(seed)
        members[name] = _member(name, scaled.shape[1])
        networks.fit_batches(
            members[name], scaled.astype(np.float32), labels, options.epochs, options.batch, f"Training the {name}"
        )
    return Ensemble(scaler, members, options.combiner).eval()


def _forest(scaled: np.ndarray, labels: np.ndarray, options: Options, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    forest = RandomForestClassifier(options.forest_trees, random_state=seed).fit(scaled, labels)
    return lambda rows: forest.predict_proba(rows)[:, 1]


def _inputs(dataset: Dataset) -> tuple[InputSpec, Callable[[np.ndarray], np.ndarray]]:
    if len(dataset.attributes.numbers) < 3:
        raise InvalidInput("deep-ensemble reads number attributes, as the ULB set has, and needs at least three")
    input_spec = input_spec_for(dataset, [*(ATTRIBUTE + key for key in dataset.attributes.numbers), "amount"])
    return input_spec, lambda rows: build_matrix(InputBuilder(input_spec, None), dataset.feature_batch, rows)


def train(job: Job) -> Manifest:
    options = job.options(Options)
    dataset = load_dataset(job.tables, options)
    input_spec, inputs_of = _inputs(dataset)
    scaler = networks.Scaler(inputs := inputs_of(dataset.train), min_max=True)
    balanced = compared_samplers(job.seed)[_AUTHORS](networks.run(scaler, inputs), dataset.labels(dataset.train))
    ensemble, validation = _fit(scaler, *balanced, options, job.seed), inputs_of(dataset.validation)
    ensemble.weigh(networks.run(scaler, validation), dataset.labels(dataset.validation), tune_thresholds=True)
    networks.export(ensemble, validation, job.folder)
    return finish("deep-ensemble", dataset, input_spec, job.folder)


def _published_runs(dataset: Dataset, options: Options, seed: int) -> dict[str, list[comparison.Row]]:
    """Only the authors' sampler comes before the split: the paper's figures for the others are at the natural rate."""
    rows = np.flatnonzero(~np.isnan(dataset.true_labels))
    inputs = np.column_stack([dataset.feature_batch.payments.time[rows].astype(np.float32), _inputs(dataset)[1](rows)])
    scaler, runs = networks.Scaler(inputs, min_max=True), {}
    for name, sampler in compared_samplers(seed).items():
        scaled, labels = networks.run(scaler, inputs), dataset.labels(rows)
        if name == _AUTHORS:
            scaled, labels = sampler(scaled, labels)
        learned, tested = comparison.random_fifth(len(labels), np.random.default_rng(seed))
        training = (scaled[learned], labels[learned]) if name == _AUTHORS else sampler(scaled[learned], labels[learned])
        scores = {_FOREST: _forest(training[0], training[1], options, seed)(scaled[tested])}
        if name in (_NONE, _AUTHORS):
            ensemble = _fit(scaler, training[0], training[1], options, seed)
            ensemble.weigh(scaled[learned], labels[learned], tune_thresholds=False)
            scores |= ensemble.every_score(scaled[tested])
        runs[name] = [comparison.measured(model, labels[tested], each) for model, each in scores.items()]
    return runs


def _honest_runs(dataset: Dataset, options: Options, seed: int) -> dict[str, list[comparison.Row]]:
    inputs_of = _inputs(dataset)[1]
    scaler, runs = networks.Scaler(inputs_of(dataset.train), min_max=True), {}
    scaled, validation, test = (
        networks.run(scaler, inputs_of(rows)) for rows in (dataset.train, dataset.validation, dataset.test)
    )
    for name, sampler in compared_samplers(seed).items():
        training = sampler(scaled, dataset.labels(dataset.train))
        forest = _forest(*training, options, seed)
        tuned, tested = {_FOREST: forest(validation)}, {_FOREST: forest(test)}
        if name in (_NONE, _AUTHORS):
            ensemble = _fit(scaler, *training, options, seed)
            ensemble.weigh(validation, dataset.labels(dataset.validation), tune_thresholds=True)
            tuned, tested = tuned | ensemble.every_score(validation), tested | ensemble.every_score(test)
        runs[name] = [comparison.measured_honestly(model, dataset, tuned[model], tested[model]) for model in tested]
    return runs


def reproduce(job: Job, protocol: str) -> dict[str, Any]:
    options = job.options(Options)
    dataset = load_dataset(job.tables, options)
    runs = (_honest_runs if protocol == "honest" else _published_runs)(dataset, options, job.seed)
    results = [
        {"sampler": sampler} | row | {"paper_f1": _PAPER_F1.get((row["model"], sampler))}
        for sampler in (_NONE, _AUTHORS)
        for row in runs[sampler]
        if row["model"] != _FOREST
    ]
    samplers = [
        {"sampler": sampler} | row | {"paper_f1": _PAPER_SAMPLER_F1[sampler]}
        for sampler, rows in runs.items()
        for row in rows
        if row["model"] == _FOREST
    ]
    if protocol == "honest":
        return {"results": [*results, comparison.default_on_same_rows(dataset, job.seed)], "samplers": samplers}
    caution = "The authors' sampler comes before the split, so half of its test rows are near copies of training rows."
    return {"caution": caution, "results": results, "samplers": samplers}
