"""Compares two models on the same stored decisions: on their labels, and on what each would do to the traffic."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fourtell.core import now_micros
from fourtell.decisions.log import Decision, latest_decisions
from fourtell.decisions.shadow_scores import save_predictions, saved_predictions
from fourtell.registry.cache import BundleCache
from fourtell.registry.evidence import LabelledDecision, gather_evidence, scarce_classes
from fourtell.registry.measures import finding_of, paired_measures
from fourtell.registry.v1 import registry_pb2 as registry
from fourtell.signal import Prediction, SignalContext

NOT_ASSESSED = "not assessed"
_FEWEST_LABELS, _MOST_EXAMPLES = 30, 20
_TRAFFIC_ROWS, _RESCORED_AT_ONCE = 1000, 100
# A candidate that cannot assess more than this share of what the active model can is worse.
_MOST_UNASSESSED = 0.1

# A decision, with the active model's prediction and the candidate's.
_Pair = tuple[Decision, Prediction, Prediction]


def _is_sharp(before: int, after: int, total: int) -> bool:
    """Three times or a third as many, or a quarter of the traffic. A few decisions, or under 1%, are never sharp."""
    change = abs(after - before)
    return change >= max(5, total / 100) and (max(before, after) >= 3 * min(before, after) or change >= total / 4)


def _shares(pairs: Sequence[_Pair]) -> list[registry.TrafficShare]:
    def counted(predictions: Sequence[Prediction]) -> Counter[str]:
        return Counter(name for each in predictions for name in (each.predicted or NOT_ASSESSED, each.action) if name)

    before, after = counted([old for _, old, _ in pairs]), counted([new for _, _, new in pairs])
    return [
        registry.TrafficShare(
            result=name,
            active=before[name] / len(pairs),
            candidate=after[name] / len(pairs),
            sharp=_is_sharp(before[name], after[name], len(pairs)),
        )
        for name in sorted(before | after)
    ]


class Comparison:
    def __init__(self, context: SignalContext, bundles: BundleCache, active: str, candidate: str) -> None:
        self._context, self._bundles = context, bundles
        self._active, self._candidate = active, candidate

    def traffic_shares(self, namespace: str) -> list[registry.TrafficShare]:
        """Empty if the namespace has no decisions."""
        with self._context.database.reading() as connection:
            traffic = latest_decisions(connection, self._context.signal, namespace, _TRAFFIC_ROWS, now_micros() + 1)
        return _shares(self._pairs(namespace, traffic))

    def report(self, namespace: str) -> registry.CompareModelsResponse:
        evidence = gather_evidence(self._context, namespace)
        labelled = {row.decision.decision_id: row for row in evidence.labelled}
        traffic = evidence.traffic[:_TRAFFIC_ROWS]
        decisions = {each.decision_id: each for each in [*traffic, *(row.decision for row in evidence.labelled)]}
        every_pair = self._pairs(namespace, list(decisions.values()))
        pairs = [(decision, old, new) for decision, old, new in every_pair if old.predicted]
        report = registry.CompareModelsResponse(
            active=self._active,
            candidate=self._candidate,
            decisions=len(pairs),
            shares=_shares(every_pair[: len(traffic)]),
        )
        for decision, old, new in pairs:
            report.disagreements += old.predicted != new.predicted
            if old.predicted != new.predicted and len(report.examples) < _MOST_EXAMPLES:
                row = labelled.get(decision.decision_id)
                report.examples.add(
                    decision_id=decision.decision_id,
                    active=old.predicted,
                    candidate=new.predicted or NOT_ASSESSED,
                    truth=row and row.label,
                )
        rows = [
            (labelled[decision.decision_id], old, new)
            for decision, old, new in pairs
            if decision.decision_id in labelled and new.predicted
        ]
        self._measure_on_labels(report, rows, evidence.is_representative)
        unassessed = sum(not new.predicted for _, _, new in pairs)
        if len(pairs) >= _FEWEST_LABELS and unassessed > _MOST_UNASSESSED * len(pairs):
            report.finding = registry.FINDING_WORSE
            report.notes.append(
                f"The candidate cannot assess much of the traffic: {unassessed} of {len(pairs)} decisions."
            )
        return report

    def _measure_on_labels(
        self,
        report: registry.CompareModelsResponse,
        rows: Sequence[tuple[LabelledDecision, Prediction, Prediction]],
        is_representative: bool,
    ) -> None:
        classes, report.labelled = self._context.signal.classes, len(rows)
        scarce = scarce_classes(classes, [row.label for row, _, _ in rows])
        if scarce or len(rows) < _FEWEST_LABELS:
            lacking = "; ".join(scarce) or f"{len(rows)} decisions are labelled, and {_FEWEST_LABELS} are needed"
            report.finding = registry.FINDING_TOO_FEW_LABELS
            report.notes.append(f"Which model is better cannot be known yet: {lacking}.")
            return
        if not is_representative:
            report.notes.append("Most decisions have no label, so which model is better calibrated cannot be known.")
        labels = np.array([classes.index(row.label) for row, _, _ in rows])
        active = np.array([old.probabilities for _, old, _ in rows])
        candidate = np.array([new.probabilities for _, _, new in rows])
        weights = np.array([row.weight for row, _, _ in rows])
        report.measures.extend(paired_measures(labels, active, candidate, weights, with_brier=is_representative))
        report.finding = finding_of(report.measures, labels, candidate)

    def _pairs(self, namespace: str, decisions: Sequence[Decision]) -> list[_Pair]:
        old, new = (self._predictions(version, namespace, decisions) for version in (self._active, self._candidate))
        return [(decision, old[decision.decision_id], new[decision.decision_id]) for decision in decisions]

    def _predictions(self, version: str, namespace: str, decisions: Sequence[Decision]) -> dict[str, Prediction]:
        """What the model said live or as a shadow. Any other decision is scored now, and the result is saved."""
        database, prediction = self._context.database, self._context.rescoring.prediction
        with database.reading() as connection:
            found = saved_predictions(connection, version, namespace, [each.decision_id for each in decisions])
        found |= {each.decision_id: prediction(each.response) for each in decisions if each.model_version == version}
        unseen = [decision for decision in decisions if decision.decision_id not in found]
        for start in range(0, len(unseen), _RESCORED_AT_ONCE):
            some = unseen[start : start + _RESCORED_AT_ONCE]
            responses = self._bundles.rescorer(version)(some)
            fresh = {decision.key: prediction(response) for decision, response in zip(some, responses, strict=True)}
            save_predictions(database, version, fresh)
            found |= {decision_id: each for (_, decision_id), each in fresh.items()}
        return found
