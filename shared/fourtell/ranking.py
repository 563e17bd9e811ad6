"""Areas under curves, and bootstrap intervals. Needs only numpy, so that a service can use it."""

from collections.abc import Callable
from typing import Any

import numpy as np

_RESAMPLES = 200


class Ranking:
    """Ranking metrics of weighted rows. The rows are sorted once, so a bootstrap resample only changes the weights."""

    def __init__(self, true_labels: np.ndarray, scores: np.ndarray) -> None:
        self._order = np.argsort(-scores, kind="stable")
        self._true_labels = true_labels[self._order]
        self._ends = np.append(np.flatnonzero(np.diff(scores[self._order])), len(scores) - 1)

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives at each distinct score, from the highest down."""
        weights = weights[self._order]
        true = np.cumsum(weights * self._true_labels)[self._ends]
        return true, np.cumsum(weights)[self._ends] - true

    def pr_auc(self, weights: np.ndarray) -> float:
        """Average precision."""
        true, false = self.counts(weights)
        return float(np.diff(true, prepend=0) @ (true / np.maximum(true + false, 1)) / true[-1])

    def roc_auc(self, weights: np.ndarray) -> float:
        true, false = self.counts(weights)
        return float(np.trapezoid(np.append(0, true), np.append(0, false)) / (true[-1] * false[-1]))

    def recall_at_low_fpr(self, weights: np.ndarray) -> float:
        """Recall at a false positive rate of one in a thousand."""
        true, false = self.counts(weights)
        return float(true[false <= false[-1] / 1000].max(initial=0) / true[-1])


def with_intervals(measures: dict[str, Callable[[np.ndarray], float]], groups: np.ndarray) -> dict[str, Any]:
    """Each measure of the rows' weights, and its 95% interval over resampled groups."""
    rng, member = np.random.default_rng(0), np.unique(groups, return_inverse=True)[1]
    count = member.max() + 1
    resampled = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(_RESAMPLES):
            weights = np.bincount(rng.integers(count, size=count), minlength=count)[member]
            resampled.append([measure(weights) for measure in measures.values()])
    found: dict[str, Any] = {}
    for (name, measure), values in zip(measures.items(), np.transpose(resampled), strict=True):
        found[name] = measure(np.ones(len(groups)))
        found[f"{name}_interval"] = np.nanquantile(values, [0.025, 0.975]).tolist()
    return found
