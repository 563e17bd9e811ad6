"""Drift and live quality of the active model. They come from the store, so every replica gives the same figures."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from fourtell.db.keys import Keys
from fourtell.decisions.log import Decision
from fourtell.errors import FourtellError, InvalidInput, SetupError
from fourtell.inference.bundle import Bundle
from fourtell.registry.drift_alarms import update_drift_alarm
from fourtell.registry.evidence import FEWEST_OF_A_CLASS, LabelledDecision, gather_evidence, scarce_classes
from fourtell.registry.v1.registry_pb2 import ClassQuality, Drift, GetQualityResponse
from fourtell.signal import SignalContext
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

_FEWEST_FOR_DRIFT = 100


def _drift(context: SignalContext, bundle: Callable[[], Bundle], decisions: Sequence[Decision]) -> GetQualityResponse:
    """A response with the drift, or with the reason why there is none."""
    try:
        profile = bundle().manifest.profile
    except (InvalidInput, SetupError):
        return GetQualityResponse(no_drift="The replica that answered cannot open this model, and its log says why.")
    if not profile:
        return GetQualityResponse(
            no_drift="Drift is measured against the model's training data, and this model has no profile of it. "
            "That is so for a model that was imported rather than trained here."
        )
    if len(decisions) < _FEWEST_FOR_DRIFT:
        return GetQualityResponse(
            no_drift=f"Drift needs {_FEWEST_FOR_DRIFT} decisions by this model, and there are {len(decisions)}."
        )
    rows = context.rescoring.drift_values(decisions)
    found = [
        Drift(name=name, psi=histogram.psi(np.array([row.get(name, np.nan) for row in rows], float)))
        for name, histogram in profile.items()
    ]
    return GetQualityResponse(drift=sorted(found, key=lambda drift: -drift.psi))


def _class_quality(name: str, rows: Sequence[tuple[LabelledDecision, str]], has_precision: bool) -> ClassQuality:
    """`rows` pair each labelled decision with the class that was predicted for it."""
    labelled = [row.weight for row, _ in rows if row.label == name]
    predicted = sum(row.weight for row, prediction in rows if prediction == name)
    right = sum(row.weight for row, prediction in rows if row.label == prediction == name)
    return ClassQuality(
        label=name,
        rows=len(labelled),
        precision=right / predicted if predicted and has_precision else None,
        recall=right / sum(labelled) if len(labelled) >= FEWEST_OF_A_CLASS else None,
    )


def quality_of(
    context: SignalContext, version: str, bundle: Callable[[], Bundle], namespace: str
) -> GetQualityResponse:
    """`bundle` opens that version. If it cannot, only the drift is left out."""

    def predicted(decision: Decision) -> str:
        """Empty for a decision that another model made, or that was not assessed."""
        is_own = decision.model_version == version
        return context.rescoring.prediction(decision.response).predicted if is_own else ""

    evidence, classes = gather_evidence(context, namespace), context.signal.classes
    latest = list(filter(predicted, evidence.traffic))
    rows = [(row, prediction) for row in evidence.labelled if (prediction := predicted(row.decision))]
    scarce = scarce_classes(classes, [row.label for row, _ in rows])
    notes = [f"Precision cannot be known yet: {'; '.join(scarce)}."] if scarce else []
    if not scarce and not evidence.is_representative:
        notes.append("Most decisions have no label, so these figures hold only for those that were labelled.")
    quality = GetQualityResponse(
        version=version,
        decisions=len(latest),
        labelled=len(rows),
        classes=[_class_quality(name, rows, has_precision=not scarce) for name in classes],
        notes=notes,
    )
    quality.MergeFrom(_drift(context, bundle, latest))
    return quality


def publish_quality(context: SignalContext, bundle: Bundle) -> None:
    namespaces = Keys(context.database).namespaces()
    found = {namespace: quality_of(context, bundle.version, lambda: bundle, namespace) for namespace in namespaces}
    for gauge in (metrics.DRIFT, metrics.QUALITY):
        gauge.clear()
    for namespace, quality in found.items():
        for drift in quality.drift:
            metrics.DRIFT.labels(namespace, drift.name).set(drift.psi)
        for measured in quality.classes:
            for field, value in measured.ListFields():
                if field.name != "label":
                    metrics.QUALITY.labels(namespace, measured.label, field.name).set(value)
        update_drift_alarm(context.database, context.signal.name, namespace, quality)


def start_quality_metrics(context: SignalContext, active: Callable[[], Bundle]) -> None:
    def publish_for_ever() -> None:
        while True:
            time.sleep(context.settings.quality_seconds)
            try:
                publish_quality(context, active())
            except Exception as error:
                is_expected = isinstance(error, FourtellError)
                _log.warning("cannot measure drift and quality: %s", error, exc_info=not is_expected)

    threading.Thread(target=publish_for_ever, name="quality", daemon=True).start()
