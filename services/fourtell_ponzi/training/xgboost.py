"""The default: two boosted experts, a logistic blend of them, and two rules from the simulation.

One expert reads opcode counts, which know the old schemes and their compilers. The other reads only what
survives recompiling. Kept apart, the counts cannot crowd the rest out, as they do in a single model.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from pydantic import BaseModel, Field
from scipy.optimize import minimize
from scipy.special import expit

from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.offline.training.job import Job
from fourtell_ponzi.constants import FEATURES_VERSION, LABELS
from fourtell_ponzi.counts import COUNT_NAMES
from fourtell_ponzi.features import COLUMNS, FEATURE_NAMES
from fourtell_ponzi.inputs import FEATURES
from fourtell_ponzi.training.examples import Examples, data_sources, read_examples
from fourtell_ponzi.training.stacking import Stacking
from fourtell_ponzi.training.validation import with_validation

# For `train --tune`.
SEARCH = {"rounds": (50, 800)}
_TREES = {
    "objective": "binary:logistic",
    "base_score": 0.1,
    "max_depth": 5,
    "eta": 0.06,
    "colsample_bytree": 0.1,
    "min_child_weight": 0.3,
    "max_bin": 32,
}
_COUNTS, _FLOWS = slice(len(COUNT_NAMES)), slice(len(COUNT_NAMES), len(FEATURE_NAMES))
_SCHEME = "early_investors_gain"
_INNOCENT = ("refunds_in_full", "pays_whoever_is_named", "winners_by_chance")
_DIRECTIONS = dict.fromkeys(_INNOCENT, -1) | dict.fromkeys(
    (_SCHEME, "gain_without_guessed_rate", "later_deposits_pay_earlier", "winners", "best_multiple"), 1
)
# float32 probabilities nearer than this to 0 or 1 have no usable log-odds.
_SURE = 1e-4


class Options(BaseModel, extra="forbid"):
    rounds: int = Field(200, ge=1, le=5000)
    threshold: float = Field(0.2, gt=0, lt=1)
    # The least probability of a contract in which early investors were seen to gain from later ones. The
    # labelled schemes are old, and without it a new one is excused for looking new.
    scheme_floor: float = Field(0.25, ge=0, lt=1)
    # What is left of the probability when the payments were seen to be refunds, transfers or prizes.
    innocent_share: float = Field(0.25, gt=0, le=1)


@dataclass(frozen=True)
class Experts:
    counts: xgboost.Booster
    flows: xgboost.Booster

    @classmethod
    def fit(cls, rounds: int, seed: int, examples: Examples) -> "Experts":
        def grow(columns: slice) -> xgboost.Booster:
            directions = tuple(_DIRECTIONS.get(name, 0) for name in FEATURE_NAMES[columns])
            rows = xgboost.DMatrix(examples.features[:, columns], examples.truth, weight=examples.weights)
            return xgboost.train(_TREES | {"seed": seed, "monotone_constraints": directions}, rows, rounds)

        return cls(grow(_COUNTS), grow(_FLOWS))

    def outputs(self, examples: Examples) -> np.ndarray:
        """Log-odds."""
        pairs = ((self.counts, _COUNTS), (self.flows, _FLOWS))
        ponzi = np.column_stack([expert.inplace_predict(examples.features[:, part]) for expert, part in pairs])
        return np.log(np.maximum(ponzi, _SURE)) - np.log(np.maximum(1 - ponzi, _SURE))


def _logistic(outputs: np.ndarray, examples: Examples) -> np.ndarray:
    """Weights, then the intercept. They stay near an even blend when there are few rows to say otherwise."""
    terms, weights = np.column_stack([outputs, np.ones(len(outputs))]), examples.weights
    even = np.append(np.full(outputs.shape[1], 1 / outputs.shape[1]), 0)

    def loss(line: np.ndarray) -> float:
        odds = terms @ line
        return weights @ (np.logaddexp(0, odds) - examples.truth * odds) + np.sum((line - even) ** 2)

    return minimize(loss, even, bounds=[(0.05, None)] * outputs.shape[1] + [(None, None)]).x


@dataclass(frozen=True)
class Blend:
    options: Options
    both: np.ndarray
    # For a listing without operands.
    counts_alone: np.ndarray

    @classmethod
    def fit(cls, options: Options, outputs: np.ndarray, examples: Examples) -> "Blend":
        counts_alone = np.insert(_logistic(outputs[:, :1], examples), 1, 0)
        ran = ~np.isnan(examples.features[:, COLUMNS[_SCHEME]])
        both = _logistic(outputs[ran], examples[ran]) if len(set(examples.truth[ran])) == 2 else counts_alone
        return cls(options, both, counts_alone)

    def probabilities(self, outputs: np.ndarray, examples: Examples) -> np.ndarray:
        scheme = examples.features[:, COLUMNS[_SCHEME]]
        innocent = examples.features[:, [COLUMNS[name] for name in _INNOCENT]].sum(axis=1)
        blended, alone = (expit(outputs @ line[:2] + line[2]) for line in (self.both, self.counts_alone))
        blended *= 1 - innocent * (1 - self.options.innocent_share)
        blended += scheme * self.options.scheme_floor * (1 - blended)
        return np.where(np.isnan(scheme), alone, blended)


# `Experts.outputs` and `Blend.probabilities` again. Training checks that the two agree.
_PROGRAM = f"""
    count_inputs = Gather<axis=1>({FEATURES}, count_columns)
    flow_inputs = Gather<axis=1>({FEATURES}, flow_columns)
    by_counts = Counts(count_inputs)
    by_flows = Flows(flow_inputs)
    by_both = Concat<axis=1>(by_counts, by_flows)
    bounded = Max(by_both, sure)
    logs = Log(bounded)
    outputs = MatMul(logs, to_log_odds)
    odds = Gemm(outputs, slopes, intercepts)
    chances = Sigmoid(odds)
    blended, alone = Split<axis=1>(chances)
    scheme = Gather<axis=1>({FEATURES}, scheme_column)
    innocent = Gather<axis=1>({FEATURES}, innocent_columns)
    kept = Gemm(innocent, discounts, one)
    discounted = Mul(blended, kept)
    room = Sub(one, discounted)
    floor = Mul(scheme, scheme_floor)
    lift = Mul(floor, room)
    lifted = Add(discounted, lift)
    not_run = IsNaN(scheme)
    ponzi = Where(not_run, alone, lifted)
    other = Sub(one, ponzi)
    probabilities = Concat<axis=1>(other, ponzi)
"""


def _export(experts: Experts, blend: Blend, sample: Examples, path: Path) -> None:
    from fourtell.offline.training.export import booster_graph, check_graph
    from fourtell_ponzi.training.graphs import save_joined

    lines, every = np.column_stack([blend.both, blend.counts_alone]), np.arange(len(FEATURE_NAMES))
    numbers = {
        "sure": [_SURE],
        "one": [1],
        "to_log_odds": [[-1, 0], [1, 0], [0, -1], [0, 1]],
        "slopes": lines[:2],
        "intercepts": lines[2],
        "discounts": [[blend.options.innocent_share - 1]] * len(_INNOCENT),
        "scheme_floor": [blend.options.scheme_floor],
    }
    columns = {
        "count_columns": every[_COUNTS],
        "flow_columns": every[_FLOWS],
        "scheme_column": every[[COLUMNS[_SCHEME]]],
        "innocent_columns": every[[COLUMNS[name] for name in _INNOCENT]],
    }
    parts = {"Counts": booster_graph(experts.counts, "x"), "Flows": booster_graph(experts.flows, "x")}
    constants = {name: np.array(value, np.float32) for name, value in numbers.items()} | columns
    save_joined(path, f"float[N, {len(FEATURE_NAMES)}] {FEATURES}", _PROGRAM, parts, constants)
    # Every third row stands for a listing.
    sample.features[::3, _FLOWS] = np.nan
    ponzi = blend.probabilities(experts.outputs(sample), sample)
    check_graph(path, {FEATURES: sample.features}, np.column_stack([1 - ponzi, ponzi]), 1e-4)


def stacking(examples: Examples, settings: Mapping[str, Any], seed: int) -> Stacking[Experts, Blend]:
    options = Options(**settings)
    return Stacking(examples, partial(Experts.fit, options.rounds, seed), partial(Blend.fit, options))


def train(job: Job) -> Manifest:
    options = job.options(Options)
    examples = read_examples(job.tables, job.seed)
    experts, blend = (stacked := stacking(examples, options.model_dump(), job.seed)).fit()
    _export(experts, blend, examples[np.argsort(-examples.truth, kind="stable")[:1000]], job.folder / GRAPH)
    examples.save_index(job.folder)
    manifest = Manifest(
        domain="ponzi",
        method="xgboost",
        features_version=FEATURES_VERSION,
        labels=LABELS,
        thresholds={"ponzi": options.threshold},
        settings={"options": options.model_dump(), "seed": job.seed},
        training_data=data_sources(job.tables),
        figures={
            "ponzi rows": int(examples.truth.sum()),
            "ponzi families": len(set(examples.families[examples.truth == 1])),
            "weight of the counts expert": float(blend.both[0]),
            "weight of the flows expert": float(blend.both[1]),
        },
        notes=[
            "It reads a contract's opcode counts, vocabulary and data flow, and what the contract did with "
            "simulated investors' ether.",
            "It follows ether only, so a scheme that runs on tokens is seldom caught. Probabilities assume the "
            "training data's share of schemes.",
            "`fourtell evaluate` on the training file trains it again without each fold, and gives its figures.",
        ],
    )
    return with_validation(manifest, stacked, blend)
