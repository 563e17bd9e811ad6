"""Watches one namespace's decisions and labels, promotes the updates that win, and falls back from those that lose."""

import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from fourtell.core import DEFAULT_NAMESPACE, now_micros
from fourtell.decisions.labels import latest_labels
from fourtell.decisions.log import Decision, latest_decisions, load_decisions
from fourtell.errors import Conflict, InvalidInput
from fourtell.inference.bundle import open_bundle
from fourtell.registry.archives import pack
from fourtell.registry.cache import BundleCache
from fourtell.registry.history import AUTOMATIC, active_version, changes, promote
from fourtell.signal import SignalContext
from fourtell_sentiment.adaptation import updating
from fourtell_sentiment.adaptation.drift import Drift, entropy
from fourtell_sentiment.adaptation.learner import ADAPTED_FROM, Learner
from fourtell_sentiment.adaptation.log import AdaptationEvent, AdaptationLog
from fourtell_sentiment.adaptation.metrics import ADAPTATION_EVENTS
from fourtell_sentiment.adaptation.volatility import Volatility
from fourtell_sentiment.constants import FEATURES_VERSIONS, LABELS
from fourtell_sentiment.core import SPELLINGS

_log = logging.getLogger(__name__)
_MOST_DECISIONS = 5000


class Labelled(NamedTuple):
    # When the label came.
    known_time: int
    decision: Decision
    # A position in LABELS.
    label: int


class Progress(BaseModel):
    version: str = ""
    # Labels that came after this time are ones that the active model has not learned from.
    version_time: int = 0
    drift: Drift = Drift()
    # Up to when decisions and labels have been watched, and labels have been offered to an update.
    decision_time: int = 0
    label_time: int = 0
    update_time: int = 0
    alarmed: bool = False
    # The latest change in the registry that has been seen.
    change_number: int | None = None


class AdaptationWorker:
    def __init__(self, context: SignalContext, namespace: str, reference: Path, volatility: Path | None) -> None:
        self._context, self._database, self._namespace = context, context.database, namespace
        self._reference, self._volatility_path = updating.read_reference(reference), volatility
        self._volatility = Volatility.read(volatility) if volatility else None
        self._bundles, self._events = BundleCache(context), AdaptationLog(context.database, namespace)
        self._name = os.urandom(8).hex()

    def close(self) -> None:
        self._events.release(self._name)

    def step(self) -> list[AdaptationEvent]:
        """Runs one round, and gives what happened in it."""
        if not (lease := self._events.take_lease(self._name)):
            raise Conflict("another worker is adapting for this namespace")
        progress, now = Progress.model_validate(lease.state), now_micros()
        # All namespaces share the model, so any other than the default one only gets alarms.
        frozen = self._freeze_after_rollback(progress) or lease.frozen or self._namespace != DEFAULT_NAMESPACE
        if not (active := active_version(self._database, "sentiment")):
            return []
        if progress.version != active:
            progress.version, progress.version_time = active, progress.update_time
            progress.drift = progress.drift.for_new_model()
        volatile = self._is_volatile(now)
        labelled = self._labelled()
        has_new_labels = bool(labelled) and labelled[-1].known_time > progress.label_time
        happened = [AdaptationEvent("alarm", detail) for detail in self._alarms(progress, labelled, volatile)]
        if has_new_labels and (reason := self._why_fall_back(active, labelled, progress.version_time)):
            happened.append(AdaptationEvent("alarm", reason))
            if not frozen and self._promote(original := self._original_of(active), active):
                happened.append(AdaptationEvent("fallback", "the unadapted model serves again", original))
                active = original
        progress.alarmed |= bool(happened)
        fresh = sum(each.known_time > progress.update_time for each in labelled)
        if not frozen and updating.is_due(fresh, progress.alarmed):
            happened.append(self._update(active, labelled, fresh, volatile))
            progress.update_time, progress.alarmed = labelled[-1].known_time, False
        self._events.save(progress.model_dump(), happened)
        for kind, detail, version in happened:
            ADAPTATION_EVENTS.labels(kind).inc()
            level = logging.WARNING if kind == "alarm" else logging.INFO
            _log.log(level, "%s: %s", kind, detail, extra={"model": version})
        return happened

    def _is_volatile(self, now: int) -> bool:
        """A file that is being rewritten, or has gone bad, must not silence the alarms."""
        try:
            self._volatility = Volatility.read(self._volatility_path) if self._volatility_path else None
        except InvalidInput as error:
            _log.warning("the volatility series stays as it was last read: %s", error)
        return bool(self._volatility and self._volatility.is_high(now))

    def _freeze_after_rollback(self, progress: Progress) -> bool:
        """Otherwise the update that someone took back would be learned again."""
        with self._database.reading() as connection:
            latest = changes(connection, "sentiment", 100)
        seen, progress.change_number = progress.change_number, latest[0].number if latest else 0
        if rolled_back := seen is not None and any(row.action == "rollback" and row.number > seen for row in latest):
            self._events.freeze(True, "after a rollback")
        return rolled_back

    def _labelled(self) -> list[Labelled]:
        """The latest labelled decisions, in the order in which their labels came."""
        with self._database.reading() as connection:
            labels = {
                label.subject: label
                for name in LABELS
                for label in latest_labels(connection, "sentiment", self._namespace, name, updating.MOST_LABELS)
            }
            newest = sorted(labels, key=lambda subject: labels[subject].known_time)[-updating.MOST_LABELS :]
            decisions = load_decisions(connection, self._context.signal, [(self._namespace, each) for each in newest])
        found = [
            Labelled(labels[each.decision_id].known_time, each, LABELS.index(labels[each.decision_id].label))
            for each in decisions
            if not each.response.not_assessed
        ]
        # A text that was scored twice counts once, or it could be both learned from and tested on.
        by_time = attrgetter("known_time")
        once = {(each.decision.request.text, each.decision.request.entity): each for each in sorted(found, key=by_time)}
        return sorted(once.values(), key=by_time)

    def _alarms(self, progress: Progress, labelled: Sequence[Labelled], volatile: bool) -> list[str]:
        """From the decisions and the labels that have come since the last round."""
        with self._database.reading() as connection:
            latest = latest_decisions(
                connection,
                self._context.signal,
                self._namespace,
                _MOST_DECISIONS,
                now_micros() + 1,
                progress.decision_time,
            )
        predictions = [
            self._context.rescoring.prediction(each.response)
            for each in reversed(latest)
            if each.model_version == progress.version
        ]
        entropies = [float(entropy(np.array(each.probabilities))) for each in predictions if each.predicted]
        fresh = [each for each in labelled if each.known_time > progress.label_time]
        errors = [
            float(self._context.rescoring.prediction(each.decision.response).predicted != LABELS[each.label])
            for each in fresh
            if each.decision.model_version == progress.version
        ]
        negatives = [float(LABELS[each.label] == "negative") for each in fresh]
        progress.decision_time = latest[0].time if latest else progress.decision_time
        progress.label_time = labelled[-1].known_time if labelled else progress.label_time
        return progress.drift.alarms(entropies, errors, negatives, volatile)

    def _original_of(self, version: str) -> str:
        """The unadapted model that a line of updates began from. An unadapted model is its own."""
        return self._bundles.bundle(version).manifest.settings.get(ADAPTED_FROM, version)

    def _learners(self, active: str) -> tuple[Learner | None, Learner | None]:
        """Of the active model, and of its original."""
        learner, first = updating.learner_for(self._bundles.bundle(active)), self._original_of(active)
        return learner, learner if first == active else updating.learner_for(self._bundles.bundle(first))

    def _why_fall_back(self, active: str, labelled: Sequence[Labelled], since: int) -> str | None:
        fresh = [each for each in labelled if each.known_time > since][-updating.MOST_TO_CHECK :]
        if len(fresh) < updating.FEWEST_TO_CHECK or self._original_of(active) == active:
            return None
        learner, original = self._learners(active)
        if not (learner and original):
            return None
        return updating.why_fall_back(learner, learner.stored, original.stored, *_examples(learner, fresh))

    def _update(self, active: str, labelled: Sequence[Labelled], fresh: int, volatile: bool) -> AdaptationEvent:
        learner, original = self._learners(active)
        if not (learner and original):
            method = self._bundles.bundle(active).manifest.method
            return AdaptationEvent("rejected", f"a model of the method `{method}` has no part that can adapt")
        window = labelled[updating.window_start(np.array([each.known_time for each in labelled]), volatile) :]
        reference = updating.Reference(self._reference, original)
        update = updating.try_update(learner, learner.stored, *_examples(learner, window), fresh, reference, volatile)
        if not update.wins:
            return AdaptationEvent("rejected", update.summary)
        with tempfile.TemporaryDirectory() as folder:
            learner.write(update.weights, Path(folder), update.figures)
            version = self._bundles.add(pack(open_bundle(Path(folder), "sentiment", FEATURES_VERSIONS))).version
        if self._promote(version, active):
            return AdaptationEvent("promoted", update.summary, version)
        return AdaptationEvent("rejected", "the model was changed or frozen meanwhile")

    def _promote(self, version: str, active: str) -> bool:
        """False if someone changed the model, or froze adaptation, during this round."""
        with suppress(Conflict):
            if (lease := self._events.take_lease(self._name)) and not lease.frozen:
                promote(self._database, "sentiment", version, active, AUTOMATIC)
                return True
        return False


def _examples(learner: Learner, labelled: Sequence[Labelled]) -> tuple[list[Any], np.ndarray]:
    """The learner's embeddings for labelled decisions, and their classes."""
    passages = [learner.passages(each.request.text, each.details.get(SPELLINGS, ())) for _, each, _ in labelled]
    return learner.embed(passages), np.array([label for _, _, label in labelled])
