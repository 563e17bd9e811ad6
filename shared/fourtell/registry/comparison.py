"""Two models on the same stored decisions."""

from collections.abc import Callable, Sequence

import numpy as np

from fourtell.decisions.log import Decision
from fourtell.decisions.records import Prediction, Records
from fourtell.decisions.shadow_scores import save_scores, saved_scores
from fourtell.ranking import Ranking, with_intervals
from fourtell.registry.cache import BundleCache
from fourtell.registry.quality import evidence
from fourtell.registry.v1 import registry_pb2 as registry

_FEWEST_LABELS, _MOST_EXAMPLES = 30, 20
# How many labelled decisions a model that never saw them live is asked about, in one call.
_MOST_RESCORED, _AT_ONCE = 500, 50
_MOST_UNASSESSED = 0.1


def _outcomes(
    records: Records,
    bundles: BundleCache,
    version: str,
    namespace: str,
    known: Sequence[tuple[Decision, str | None]],
    latest: int,
) -> dict[str, Prediction]:
    """What the model said live or as a shadow, and says now of labelled decisions that it has not seen."""
    with records.database.reading() as connection:
        saved = saved_scores(connection, version, namespace, [decision.decision_id for decision, _ in known])
    found = {decision_id: Prediction(**outcome) for decision_id, outcome in saved.items()}
    found |= {each.decision_id: records.outcome(each.response) for each, _ in known if each.model_version == version}
    unseen = [decision for decision, truth in known if truth and decision.decision_id not in found]
    # The random end of an id gives a fair sample, and the same one for both models.
    unseen = sorted(unseen, key=lambda decision: decision.decision_id[::-1])[:_MOST_RESCORED]
    unseen += [decision for decision, truth in known[:latest] if not truth and decision.decision_id not in found]
    for start in range(0, len(unseen), _AT_ONCE):
        chunk = unseen[start : start + _AT_ONCE]
        fresh = dict(
            zip((each.key for each in chunk), map(records.outcome, bundles.rescorer(version)(chunk)), strict=True)
        )
        save_scores(records.database, version, {key: vars(outcome) for key, outcome in fresh.items()})
        found |= {decision_id: outcome for (_, decision_id), outcome in fresh.items()}
    return found


def _measures_of(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Callable[[np.ndarray], float]]:
    right = probabilities.argmax(axis=1) == truth
    squared = ((probabilities - np.eye(probabilities.shape[1])[truth]) ** 2).sum(axis=1) / 2
    measures: dict[str, Callable[[np.ndarray], float]] = {}
    if probabilities.shape[1] > 2:
        measures["accuracy"] = lambda weights: float(np.average(right, weights=weights))
    elif 0 < truth.sum() < len(truth):
        measures["pr_auc"] = Ranking(truth, probabilities[:, 1]).pr_auc
    return measures | {"brier": lambda weights: float(np.average(squared, weights=weights))}


def _paired_measures(truth: np.ndarray, active: np.ndarray, candidate: np.ndarray) -> list[registry.Measure]:
    old, new, every = _measures_of(truth, active), _measures_of(truth, candidate), np.ones(len(truth))

    def difference(name: str) -> Callable[[np.ndarray], float]:
        return lambda weights: new[name](weights) - old[name](weights)

    found = with_intervals({name: difference(name) for name in old}, np.arange(len(truth)))
    return [
        registry.Measure(
            name=name, active=old[name](every), candidate=new[name](every), difference_low=low, difference_high=high
        )
        for name in old
        for low, high in [found[f"{name}_interval"]]
    ]


def _finding(measures: Sequence[registry.Measure]) -> registry.Finding.ValueType:
    for measure in measures:
        # Two runs of one graph differ in the last digits, which is no difference.
        if measure.difference_low > 1e-4 or measure.difference_high < -1e-4:
            better = (measure.difference_low > 0) != (measure.name == "brier")
            return registry.FINDING_BETTER if better else registry.FINDING_WORSE
    return registry.FINDING_NO_CLEAR_DIFFERENCE if measures else registry.FINDING_TOO_FEW_LABELS


def compare(
    records: Records, bundles: BundleCache, namespace: str, active: str, candidate: str, latest: int = 0
) -> registry.CompareModelsResponse:
    """The `latest` decisions are also scored where they have no label, and a model has not seen them."""
    with records.database.reading() as connection:
        known = evidence(records, connection, namespace)
    old, new = (_outcomes(records, bundles, version, namespace, known, latest) for version in (active, candidate))
    rows = [
        (key, old[key], new[key], truth)
        for decision, truth in known
        if (key := decision.decision_id) in old and key in new and old[key].called
    ]
    differing = [
        registry.Disagreement(
            decision_id=key, active=was.called, candidate=now.called or "not assessed", truth=truth or ""
        )
        for key, was, now, truth in rows
        if was.called != now.called
    ]
    labelled = [
        (records.labels.index(truth), was.probabilities, now.probabilities)
        for _, was, now, truth in rows
        if truth and now.called
    ]
    measures = _paired_measures(*map(np.array, zip(*labelled, strict=True))) if len(labelled) >= _FEWEST_LABELS else []
    gives_up = len(rows) >= _FEWEST_LABELS and sum(not now.called for _, _, now, _ in rows) > _MOST_UNASSESSED * len(
        rows
    )
    return registry.CompareModelsResponse(
        active=active,
        candidate=candidate,
        decisions=len(rows),
        disagreements=len(differing),
        labelled=len(labelled),
        finding=registry.FINDING_WORSE if gives_up else _finding(measures),
        measures=measures,
        examples=differing[:_MOST_EXAMPLES],
    )
