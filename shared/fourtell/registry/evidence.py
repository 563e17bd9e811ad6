"""The stored decisions that models are judged on. The same store always gives the same sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.decisions.labels import count_labels, label_histories, latest_labels
from fourtell.decisions.log import Decision, count_decisions, latest_decisions, load_decisions
from fourtell.signal import SignalContext

WINDOW = 2000
# The rare class decides how sure a comparison is, so all of its rows are taken, up to this many.
_RARE_CLASS_ROWS = 20_000
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class LabelledDecision:
    decision: Decision
    label: str
    # How many decisions it stands for, since the common classes are sampled.
    weight: float


@dataclass(frozen=True)
class Evidence:
    # The latest decisions, newest first.
    traffic: list[Decision]
    # One decision for each labelled subject.
    labelled: list[LabelledDecision]
    # Whether the labels show how common each class is. Labels that people chose to send usually do not.
    is_representative: bool


def _explicit(context: SignalContext, connection: sa.Connection, namespace: str) -> list[LabelledDecision]:
    """The decisions with the latest labels of each class."""
    signal = context.signal
    totals = {name: count_labels(connection, signal.name, namespace, name) for name in signal.classes}
    # Where the common class is presumed, every label that was sent is of a rare kind.
    rare = signal.classes if context.labelling.settling_time is not None else [min(totals, key=totals.__getitem__)]
    found = []
    for name, total in totals.items():
        labels = latest_labels(connection, signal.name, namespace, name, _RARE_CLASS_ROWS if name in rare else WINDOW)
        decisions = load_decisions(connection, signal, [(namespace, label.decision_id or "") for label in labels])
        found += [LabelledDecision(decision, name, total / len(labels)) for decision in decisions]
    return found


def _presumed(
    context: SignalContext, connection: sa.Connection, namespace: str, explicit: Sequence[LabelledDecision]
) -> list[LabelledDecision]:
    """The latest decisions to have settled without a label. They stand for all the traffic that `explicit` is from."""
    signal, labelling = context.signal, context.labelling
    if labelling.settling_time is None:
        return []
    # A new decision may have settled too, if it is about an old event.
    settled = latest_decisions(connection, signal, namespace, WINDOW, now_micros() + 1)
    settled += latest_decisions(connection, signal, namespace, WINDOW, now_micros() - labelling.settling_time)
    by_subject = {signal.subject_of(decision): decision for decision in settled}
    histories = label_histories(connection, signal.name, namespace, by_subject)
    waiting = [decision for subject, decision in by_subject.items() if not histories[subject]]
    labels = labelling.presumed_labels(waiting)
    presumed = [(decision, label) for decision, label in zip(waiting, labels, strict=True) if label]
    if not presumed:
        return []
    first_time = min(decision.time for decision in [*settled, *(row.decision for row in explicit)])
    unlabelled = count_decisions(connection, signal, namespace, first_time) - sum(row.weight for row in explicit)
    weight = max(1.0, unlabelled / len(presumed))
    return [LabelledDecision(decision, label, weight) for decision, label in presumed]


def gather_evidence(context: SignalContext, namespace: str) -> Evidence:
    signal = context.signal
    with context.database.reading() as connection:
        traffic = latest_decisions(connection, signal, namespace, WINDOW, now_micros() + 1)
        explicit = _explicit(context, connection, namespace)
        presumed = _presumed(context, connection, namespace, explicit)
        subjects = {signal.subject_of(decision) for decision in traffic}
        labelled_subjects = len(label_histories(connection, signal.name, namespace, subjects))
    labelled = sorted(explicit + presumed, key=lambda row: row.decision.decision_id)
    return Evidence(traffic, labelled, len(presumed) >= FEWEST_OF_A_CLASS or labelled_subjects > len(subjects) / 2)


def scarce_classes(classes: Sequence[str], labels: Sequence[str]) -> list[str]:
    """A sentence for each class that has too few labels to judge by."""
    counts = Counter(labels)
    return [
        f"{counts[name]} decisions are labelled {name}, and {FEWEST_OF_A_CLASS} are needed"
        for name in classes
        if counts[name] < FEWEST_OF_A_CLASS
    ]
