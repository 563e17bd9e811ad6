"""The default method. A contract is suspect if it resembles known schemes, or if it behaves like one.

A logistic regression blends the two experts that judge resemblance. The probability is the higher of that and the
behaviour expert's, so that a scheme is never excused for looking new. They are not added, since they share evidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from scipy.optimize import minimize
from scipy.special import expit

from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.offline.training.job import Job
from fourtell_ponzi.features import COLUMNS, FEATURE_NAMES
from fourtell_ponzi.inputs import FEATURES
from fourtell_ponzi.training.examples import Examples, read_examples
from fourtell_ponzi.training.experts import EXPERT_FEATURES, INNOCENT, LEAST_PROBABILITY, Experts, columns_of
from fourtell_ponzi.training.manifests import finish_bundle
from fourtell_ponzi.training.stacking import Stacking

# For `train --tune`.
SEARCH = {"rounds": (50, 800)}
_GAIN = "gain_without_guessed_rate"
# An owner may well fund a gain like this.
_OWNER_MAY_FUND = ("return_is_modest", "principal_is_returned")


class Options(BaseModel, extra="forbid"):
    rounds: int = Field(200, ge=1, le=5000)
    threshold: float = Field(0.2, gt=0, lt=1)
    # Taken off the behaviour expert's log-odds, since schemes are commoner in its training data than on a chain.
    behaviour_offset: float = Field(1.0, ge=-10, le=10)
    # The least probability of a contract in which early investors gained the coin of later ones, at no guessed rate.
    scheme_floor: float = Field(0.25, ge=0, lt=1)
    # What is left of the resemblance when the payments were seen to be refunds, transfers or prizes.
    innocent_share: float = Field(0.25, gt=0, le=1)


def _logistic(outputs: np.ndarray, examples: Examples) -> np.ndarray:
    """Weights, then the intercept. They stay near an even blend when there are few rows to say otherwise."""
    terms, weights = np.column_stack([outputs, np.ones(len(outputs))]), examples.weights
    even = np.append(np.full(outputs.shape[1], 1 / outputs.shape[1]), 0)

    def loss(line: np.ndarray) -> float:
        odds = terms @ line
        return weights @ (np.logaddexp(0, odds) - examples.labels * odds) + np.sum((line - even) ** 2)

    return minimize(loss, even, bounds=[(0.05, None)] * outputs.shape[1] + [(None, None)]).x


@dataclass(frozen=True)
class Blend:
    options: Options
    # Slopes for the three experts and an intercept, in a column each for the resemblance, for a listing without
    # operands, which only the counts can judge, and for the behaviour.
    coefficients: np.ndarray

    @classmethod
    def fit(cls, options: Options, outputs: np.ndarray, examples: Examples) -> "Blend":
        rows = examples.deployed_rows()
        counts_alone = np.insert(_logistic(outputs[rows, :1], examples[rows]), 1, [0, 0])
        ran = rows & ~np.isnan(examples.features[:, COLUMNS[_GAIN]])
        has_both = len(set(examples.labels[ran])) == 2
        resemblance = np.insert(_logistic(outputs[ran, :2], examples[ran]), 2, 0) if has_both else counts_alone
        behaviour = [0, 0, has_both, -options.behaviour_offset if has_both else np.log(LEAST_PROBABILITY)]
        return cls(options, np.column_stack([resemblance, counts_alone, behaviour]))

    def probabilities(self, outputs: np.ndarray, examples: Examples) -> np.ndarray:
        resemblance, alone, behaviour = expit(outputs @ self.coefficients[:-1] + self.coefficients[-1]).T
        gain, innocent = examples.features[:, COLUMNS[_GAIN]], examples.features[:, columns_of(INNOCENT)].sum(axis=1)
        resemblance = resemblance * (1 - innocent * (1 - self.options.innocent_share))
        floor = self.options.scheme_floor * (gain - examples.features[:, columns_of(_OWNER_MAY_FUND)].sum(axis=1))
        return np.where(np.isnan(gain), alone, np.maximum.reduce([resemblance, behaviour, floor]))


# `Experts.outputs` and `Blend.probabilities` again. Training checks that the two agree.
_PROGRAM = f"""
    inputs_0 = Gather<axis=1>({FEATURES}, columns_0)
    inputs_1 = Gather<axis=1>({FEATURES}, columns_1)
    inputs_2 = Gather<axis=1>({FEATURES}, columns_2)
    by_0 = Expert0(inputs_0)
    by_1 = Expert1(inputs_1)
    by_2 = Expert2(inputs_2)
    by_each = Concat<axis=1>(by_0, by_1, by_2)
    bounded = Max(by_each, sure)
    logs = Log(bounded)
    outputs = MatMul(logs, to_log_odds)
    odds = Gemm(outputs, slopes, intercepts)
    chances = Sigmoid(odds)
    resemblance, alone, behaviour = Split<axis=1>(chances)
    gain = Gather<axis=1>({FEATURES}, gain_column)
    innocent = Gather<axis=1>({FEATURES}, innocent_columns)
    kept = Gemm(innocent, discounts, one)
    discounted = Mul(resemblance, kept)
    floor_inputs = Gather<axis=1>({FEATURES}, floor_columns)
    floor = MatMul(floor_inputs, floor_weights)
    suspected = Max(discounted, behaviour, floor)
    not_run = IsNaN(gain)
    ponzi = Where(not_run, alone, suspected)
    other = Sub(one, ponzi)
    probabilities = Concat<axis=1>(other, ponzi)
"""


def _export(experts: Experts, blend: Blend, sample: Examples, path: Path) -> None:
    from fourtell.offline.training.export import booster_graph, check_graph
    from fourtell_ponzi.training.graphs import save_joined

    numbers = {
        "sure": [LEAST_PROBABILITY],
        "one": [1],
        "to_log_odds": np.kron(np.eye(len(EXPERT_FEATURES)), [[-1], [1]]),
        "slopes": blend.coefficients[:-1],
        "intercepts": blend.coefficients[-1],
        "discounts": [[blend.options.innocent_share - 1]] * len(INNOCENT),
        "floor_weights": blend.options.scheme_floor * np.array([[1], *[[-1]] * len(_OWNER_MAY_FUND)]),
    }
    names = {f"columns_{place}": read for place, read in enumerate(EXPERT_FEATURES)}
    names |= {"gain_column": [_GAIN], "floor_columns": [_GAIN, *_OWNER_MAY_FUND], "innocent_columns": list(INNOCENT)}
    constants = {name: np.array(value, np.float32) for name, value in numbers.items()}
    constants |= {name: np.array(columns_of(read)) for name, read in names.items()}
    parts = {f"Expert{place}": booster_graph(booster, "x") for place, booster in enumerate(experts.boosters)}
    save_joined(path, f"float[N, {len(FEATURE_NAMES)}] {FEATURES}", _PROGRAM, parts, constants)
    # Every third row stands for a listing.
    sample.features[::3, len(EXPERT_FEATURES[0]) :] = np.nan
    ponzi = blend.probabilities(experts.outputs(sample), sample)
    check_graph(path, {FEATURES: sample.features}, np.column_stack([1 - ponzi, ponzi]), 1e-4)


def stacking(examples: Examples, settings: Mapping[str, Any], seed: int) -> Stacking[Experts, Blend]:
    options = Options(**settings)
    return Stacking(examples, partial(Experts.fit, options.rounds, seed), partial(Blend.fit, options))


def train(job: Job) -> Manifest:
    options = job.options(Options)
    examples = read_examples(job.tables, job.seed)
    experts, blend = (stacked := stacking(examples, options.model_dump(), job.seed)).fit()
    _export(experts, blend, examples[np.argsort(-examples.labels, kind="stable")[:1000]], job.folder / GRAPH)
    return finish_bundle(
        job,
        stacked,
        blend,
        options.model_dump(),
        options.threshold,
        method="xgboost",
        figures={
            "ponzi rows": int(examples.labels.sum()),
            "ponzi families": len(set(examples.families[examples.labels == 1])),
            "weight of the counts expert": float(blend.coefficients[0, 0]),
            "weight of the flows expert": float(blend.coefficients[1, 0]),
        },
        notes=[
            "It reads a contract's opcode counts, vocabulary and data flow, and what the contract did with "
            "simulated investors' coin and tokens.",
            "A scheme whose payouts are worked out off the chain is caught only by its functions' names. "
            "Probabilities assume the training data's share of schemes.",
            "`fourtell evaluate` on a training file trains it again without each fold, and gives its figures.",
        ],
    )
