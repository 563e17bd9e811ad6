"""What adaptation would have done on a dated, labelled file: predict first, and learn from labels a day late."""

from dataclasses import dataclass, field

import numpy as np

from fourtell.feature_store.features import DAY
from fourtell.progress import progress
from fourtell_sentiment.adaptation import updating
from fourtell_sentiment.adaptation.drift import Drift, entropy
from fourtell_sentiment.adaptation.learner import Learner
from fourtell_sentiment.adaptation.volatility import Volatility


@dataclass
class Replayed:
    # What each row was given before its label was known.
    probabilities: np.ndarray
    # The time, the kind and the detail.
    events: list[tuple[int, str, str]] = field(default_factory=list)


def replay(
    learner: Learner,
    embeddings: list,
    labels: np.ndarray,
    times: np.ndarray,
    volatility: Volatility,
) -> Replayed:
    """Rows are in time order. The worker runs at the start of each day, with the labels of the days before."""
    reference, days = updating.Reference(updating.read_reference(updating.BUILT_IN_REFERENCE), learner), times // DAY
    found = Replayed(np.zeros((len(labels), 3)))
    weights = learner.stored
    drift, alarmed, watched, offered, promoted = Drift(), False, 0, 0, 0
    for day in progress(np.unique(days).tolist(), "Replaying"):
        start, end = np.searchsorted(days, [day, day + 1]).tolist()
        volatile = volatility.is_high(day * DAY)
        answered = found.probabilities[watched:start]
        for detail in drift.alarms(
            entropy(answered).tolist(),
            (answered.argmax(axis=1) != labels[watched:start]).tolist(),
            (labels[watched:start] == 0).tolist(),
            volatile,
        ):
            found.events.append((day * DAY, "alarm", detail))
            alarmed = True
        watched, fresh = start, slice(max(promoted, start - updating.MOST_TO_CHECK), start)
        if (
            weights is not learner.stored
            and start - promoted >= updating.FEWEST_TO_CHECK
            and (reason := updating.why_fall_back(learner, weights, learner.stored, embeddings[fresh], labels[fresh]))
        ):
            found.events += [(day * DAY, "alarm", reason), (day * DAY, "fallback", reason)]
            weights, drift, alarmed = learner.stored, drift.for_new_model(), True
        if updating.is_due(start - offered, alarmed):
            window = slice(updating.window_start(times[:start], volatile), start)
            update = updating.try_update(
                learner, weights, embeddings[window], labels[window], start - offered, reference, volatile
            )
            found.events.append((day * DAY, "promoted" if update.wins else "rejected", update.summary))
            offered, alarmed = start, False
            if update.wins:
                weights, drift, promoted = update.weights, drift.for_new_model(), start
        found.probabilities[start:end] = learner.probabilities(weights, embeddings[start:end])
    return found
