"""Drift and live quality, from the stored decisions. Every replica sees the same figures."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.keys import Keys
from fourtell.decisions.log import Decision, latest_decisions, load_decisions
from fourtell.decisions.records import Records
from fourtell.inference.bundle import Bundle
from fourtell.registry.v1.registry_pb2 import ClassQuality, Drift, GetQualityResponse
from fourtell.telemetry import metrics

WINDOW = 2000
_FEWEST_FOR_DRIFT = 100


def evidence(records: Records, connection: sa.Connection, namespace: str) -> list[tuple[Decision, str | None]]:
    """The latest decisions, the latest to have settled and the latest to be labelled, newest first, with truths."""
    found = latest_decisions(connection, records.domain, namespace, WINDOW, now_micros() + 1)
    if records.settling is not None:
        found += latest_decisions(connection, records.domain, namespace, WINDOW, now_micros() - records.settling)
    by_id = {decision.decision_id: decision for decision in found}
    older = set(records.latest_labelled(connection, namespace, WINDOW)) - by_id.keys()
    decisions = [*by_id.values(), *load_decisions(connection, records.domain, [(namespace, each) for each in older])]
    decisions.sort(key=lambda decision: -decision.time)
    return list(zip(decisions, records.truths(connection, decisions), strict=True))


def _drift(records: Records, bundle: Bundle, decisions: Sequence[Decision]) -> list[Drift]:
    if len(decisions) < _FEWEST_FOR_DRIFT:
        return []
    rows = records.measures(decisions)
    found = [
        Drift(name=name, psi=spread.psi(np.array([row.get(name, np.nan) for row in rows], float)))
        for name, spread in bundle.manifest.profile.items()
    ]
    return sorted(found, key=lambda drift: -drift.psi)


def _class_quality(label: str, pairs: Sequence[tuple[str, str]]) -> ClassQuality:
    called, true = sum(call == label for call, _ in pairs), sum(truth == label for _, truth in pairs)
    right = pairs.count((label, label))
    return ClassQuality(
        label=label, rows=true, precision=right / called if called else None, recall=right / true if true else None
    )


def quality_of(records: Records, bundle: Bundle, namespace: str) -> GetQualityResponse:
    with records.database.reading() as connection:
        known = evidence(records, connection, namespace)
    assessed = [
        (decision, called, truth)
        for decision, truth in known
        if decision.model_version == bundle.version and (called := records.outcome(decision.response).called)
    ]
    latest = [decision for decision, _, _ in assessed[:WINDOW]]
    pairs = [(called, truth) for _, called, truth in assessed if truth]
    return GetQualityResponse(
        version=bundle.version,
        decisions=len(latest),
        drift=_drift(records, bundle, latest),
        labelled=len(pairs),
        classes=[_class_quality(label, pairs) for label in records.labels],
    )


def publish_quality(records: Records, bundle: Bundle) -> None:
    found = {
        namespace: quality_of(records, bundle, namespace)
        for namespace in {key.namespace for key in Keys(records.database).all()}
    }
    for gauge in (metrics.DRIFT, metrics.QUALITY):
        gauge.clear()
    for namespace, quality in found.items():
        for drift in quality.drift:
            metrics.DRIFT.labels(namespace, drift.name).set(drift.psi)
        for measured in quality.classes:
            for field, value in measured.ListFields():
                if field.name != "label":
                    metrics.QUALITY.labels(namespace, measured.label, field.name).set(value)
