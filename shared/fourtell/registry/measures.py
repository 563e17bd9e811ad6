"""Measures two models' probabilities on the same labelled rows, and says whether either model is clearly better."""

from collections.abc import Callable, Sequence

import numpy as np

from fourtell.ranking import Ranking, with_intervals
from fourtell.registry.v1 import registry_pb2 as registry

# Two runs of one graph differ in the last digits, which is no difference.
_ROUNDING = 1e-4

# Takes the rows' weights.
_Metric = Callable[[np.ndarray], float]


def _metrics(labels: np.ndarray, probabilities: np.ndarray, with_brier: bool) -> dict[str, _Metric]:
    found: dict[str, _Metric] = {}
    if probabilities.shape[1] > 2:
        is_right = probabilities.argmax(axis=1) == labels
        found["accuracy"] = lambda weights: float(np.average(is_right, weights=weights))
    else:
        found["pr_auc"] = Ranking(labels, probabilities[:, 1]).pr_auc
    if with_brier:
        squared_errors = ((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2).sum(axis=1) / 2
        found["brier"] = lambda weights: float(np.average(squared_errors, weights=weights))
    return found


def paired_measures(
    labels: np.ndarray, active: np.ndarray, candidate: np.ndarray, weights: np.ndarray, *, with_brier: bool
) -> list[registry.Measure]:
    """Each metric of both models, with an interval for their difference from resampling both together."""
    old, new = _metrics(labels, active, with_brier), _metrics(labels, candidate, with_brier)

    def difference(name: str) -> _Metric:
        return lambda resampled: new[name](weights * resampled) - old[name](weights * resampled)

    found = with_intervals({name: difference(name) for name in old}, np.arange(len(weights)))
    return [
        registry.Measure(
            name=name,
            active=old[name](weights),
            candidate=new[name](weights),
            difference_low=found[f"{name}_interval"][0],
            difference_high=found[f"{name}_interval"][1],
        )
        for name in old
    ]


def _beats_chance(labels: np.ndarray, probabilities: np.ndarray) -> bool:
    """People label a model's mistakes first, and on those even a constant can look better than it does."""
    last = probabilities.shape[1] - 1
    ranking = Ranking(labels == last, probabilities[:, last])
    return with_intervals({"roc_auc": ranking.roc_auc}, np.arange(len(labels)))["roc_auc_interval"][0] > 0.5


def finding_of(
    measures: Sequence[registry.Measure], labels: np.ndarray, candidate: np.ndarray
) -> registry.Finding.ValueType:
    """The first measure whose interval excludes zero decides."""
    for measure in measures:
        has_risen, has_fallen = measure.difference_low > _ROUNDING, measure.difference_high < -_ROUNDING
        is_better, is_worse = (has_fallen, has_risen) if measure.name == "brier" else (has_risen, has_fallen)
        if is_worse:
            return registry.FINDING_WORSE
        if is_better:
            return registry.FINDING_BETTER if _beats_chance(labels, candidate) else registry.FINDING_NO_CLEAR_DIFFERENCE
    return registry.FINDING_NO_CLEAR_DIFFERENCE
