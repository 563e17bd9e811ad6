"""Exact TreeSHAP (Lundberg and others, 2020) for an XGBoost model, from tables where its trees are shallow.

What a leaf adds to each input's share depends only on which way a row goes at each split on the leaf's path. So the
shares of every such pattern are worked out once, and a row costs a few look-ups for each pair of leaves.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from scipy.sparse import csr_array

_DEEPEST, _LARGEST_TABLE = 8, 8_000_000
# Few enough for the intermediate arrays to stay in the processor's cache.
_ROWS_AT_ONCE, _PATHS_AT_ONCE = 32, 256
_LEAF = -1


class _Step(NamedTuple):
    """A split on the way to a leaf."""

    input: int
    threshold: float
    missing_goes_left: bool
    goes_left: bool
    # The part of the split's training weight that went this way.
    weight: float


_STEP = np.dtype(list(zip(_Step._fields, (int, np.float32, bool, bool, float), strict=True)))
# Pads a short path. Every row takes it.
_NO_STEP = _Step(-1, 0.0, False, False, 1.0)

# The steps to a node, and its value, which is 0 unless it is a leaf.
_Path = tuple[list[_Step], float]


def _sibling_paths(tree: dict[str, Any], node: int, steps: list[_Step]) -> Iterator[list[_Path]]:
    """The paths to both children of each split that has a leaf."""
    children, weights = (tree["left_children"][node], tree["right_children"][node]), tree["sum_hessian"]
    if _LEAF in children:
        return
    split = tree["split_indices"][node], tree["split_conditions"][node], tree["default_left"][node]
    paths, has_leaf = [], False
    for child, goes_left in zip(children, (True, False), strict=True):
        path = [*steps, _Step(*split, goes_left, max(weights[child] / weights[node], 1e-12))]
        is_leaf = tree["left_children"][child] == _LEAF
        paths.append((path, tree["split_conditions"][child] if is_leaf else 0.0))
        has_leaf |= is_leaf
        yield from _sibling_paths(tree, child, path)
    if has_leaf:
        yield paths


def _shares(steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[step, path, pattern]: what each leaf adds to each step's input. Bit k of a pattern is 1 for left at step k."""
    depth = len(steps)
    goes_left = np.arange(2**depth) >> np.arange(depth)[:, None, None] & 1
    follows = (goes_left == steps["goes_left"][..., None]) | (steps["input"][..., None] < 0)
    weight = steps["weight"][..., None].copy()
    # An input that a path tests again counts once, at its first step.
    for later in range(depth):
        for first in range(later):
            again = steps["input"][first] == steps["input"][later]
            follows[first, again] &= follows[later, again]
            weight[first, again] *= weight[later, again]
            follows[later, again], weight[later, again] = True, 1
    # Shapley's weighted sum over sets of the other inputs is the integral of a polynomial from 0 to 1.
    points, point_weights = np.polynomial.legendre.leggauss((depth + 1) // 2)
    integral = np.zeros(follows.shape)
    for point, point_weight in zip((points + 1) / 2, point_weights / 2, strict=True):
        factors = weight * (1 - point) + follows * point
        integral += point_weight * factors.prod(axis=0) / factors
    return values[:, None] * (follows - weight) * integral


class _Tables:
    def __init__(self, siblings: list[list[_Path]], depth: int, inputs: int) -> None:
        padded = [[steps + [_NO_STEP] * (depth - len(steps)) for steps, _ in pair] for pair in siblings]
        # [side, step, pair] and [side, pair]
        steps = np.array(padded, _STEP).transpose(1, 2, 0)
        values = np.array([[value for _, value in pair] for pair in siblings]).T
        self._tables = np.empty((depth, len(siblings), 2**depth), np.float32)
        for start in range(0, len(siblings), _PATHS_AT_ONCE):
            some = slice(start, start + _PATHS_AT_ONCE)
            self._tables[:, some] = sum(_shares(steps[side, :, some], values[side, some]) for side in (0, 1))
        self._table_starts = np.arange(len(siblings))[:, None] << depth

        # Many paths share a test, so each different one is made once.
        tests, self._test_at = np.unique(steps[0][["input", "threshold", "missing_goes_left"]], return_inverse=True)
        self._tested = np.maximum(tests["input"], 0) + inputs * tests["missing_goes_left"]
        self._thresholds = tests["threshold"][:, None].copy()
        self._bits = (1 << np.arange(depth, dtype=np.uint8))[:, None, None]
        # Adds up the steps' shares by input. The share of a step that is only padding is 0.
        step_inputs = np.maximum(steps[0]["input"], 0).ravel()
        entries = np.ones(len(step_inputs), np.float32), (step_inputs, np.arange(len(step_inputs)))
        self._by_input = csr_array(entries, (inputs, len(step_inputs)))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        starts = range(0, len(rows), _ROWS_AT_ONCE)
        return np.concatenate([self._of_columns(rows[start : start + _ROWS_AT_ONCE].T).T for start in starts])

    def _of_columns(self, columns: np.ndarray) -> np.ndarray:
        missing = np.isnan(columns)
        filled = np.concatenate([np.where(missing, np.inf, columns), np.where(missing, -np.inf, columns)])
        goes_left = filled.take(self._tested, axis=0) < self._thresholds
        patterns = (goes_left.take(self._test_at, axis=0).view(np.uint8) * self._bits).sum(axis=0, dtype=np.uint8)
        shares = self._tables.reshape(len(self._tables), -1).take(self._table_starts + patterns, axis=1)
        return self._by_input @ shares.reshape(-1, columns.shape[1])


def tree_shap(booster_file: Path, threads: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a float32 matrix of inputs to each one's share of its row's log-odds."""
    learner = orjson.loads(booster_file.read_bytes())["learner"]
    trees = learner["gradient_booster"].get("model", {}).get("trees", ())
    siblings = [pair for tree in trees for pair in _sibling_paths(tree, 0, [])]
    depth = max((len(pair[0][0]) for pair in siblings), default=0)
    if 0 < depth <= _DEEPEST and len(siblings) * depth * 2**depth <= _LARGEST_TABLE:
        return _Tables(siblings, depth, int(learner["learner_model_param"]["num_feature"]))

    import xgboost

    booster = xgboost.Booster({"nthread": threads}, model_file=booster_file)
    return lambda rows: booster.predict(xgboost.DMatrix(rows, nthread=threads), pred_contribs=True)[:, :-1]
