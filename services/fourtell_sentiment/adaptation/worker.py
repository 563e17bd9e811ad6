"""Watches one namespace's decisions and labels, and promotes the updates that win."""

import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from fourtell.core import DEMO_NAMESPACE, now_micros
from fourtell.decisions.labels import standing_labels
from fourtell.decisions.log import Decision, latest_decisions, load_decisions
from fourtell.errors import Conflict, InvalidInput
from fourtell.inference.bundle import open_bundle
from fourtell.registry.archives import pack
from fourtell.registry.cache import BundleCache
from fourtell.registry.history import AUTOMATIC, RegistryState, active_version, change, changes
from fourtell.telemetry import metrics
from fourtell_sentiment.adaptation import updating
from fourtell_sentiment.adaptation.drift import Drift, entropy
from fourtell_sentiment.adaptation.learner import ADAPTED_FROM
from fourtell_sentiment.adaptation.log import AdaptationLog
from fourtell_sentiment.adaptation.volatility import Volatility
from fourtell_sentiment.core import SPELLINGS
from fourtell_sentiment.features import FEATURES_VERSION, LABELS
from fourtell_sentiment.records import SentimentRecords

_log = logging.getLogger(__name__)
_MOST_DECISIONS = 5000
Labelled = tuple[int, Decision, int]


class Progress(BaseModel):
    version: str = ""
    drift: Drift = Drift()
    # Up to when decisions and labels have been watched, and labels have been offered to an update.
    decision_time: int = 0
    label_time: int = 0
    update_time: int = 0
    alarmed: bool = False
    # The latest change in the registry that has been seen.
    change_number: int | None = None


class Worker:
    def __init__(self, records: SentimentRecords, namespace: str, reference: Path, volatility: Path | None) -> None:
        self._records, self._database, self._namespace = records, records.database, namespace
        self._reference, self._volatility_path = updating.read_reference(reference), volatility
        self._volatility = Volatility.read(volatility) if volatility else None
        self._bundles, self._events, self._name = (
            BundleCache(records),
            AdaptationLog(records.database, namespace),
            os.urandom(8).hex(),
        )

    def close(self) -> None:
        self._events.release(self._name)

    def step(self) -> list[tuple[str, str, str]]:
        """One round. Gives the kind, the detail and the model of each thing that happened."""
        if not (lease := self._events.take_lease(self._name)):
            raise Conflict("another worker is adapting this store's model")
        progress, now = Progress.model_validate(lease.state), now_micros()
        frozen = self._freeze_after_rollback(progress) or lease.frozen or self._namespace == DEMO_NAMESPACE
        if not (active := active_version(self._database, "sentiment")):
            return []
        if progress.version != active:
            # Another model's entropy and errors are not drift.
            progress.version, progress.drift = active, Drift()
        volatile = self._is_volatile(now)
        labelled = self._labelled()
        happened = [("alarm", detail, "") for detail in self._watch(progress, labelled, volatile)]
        progress.alarmed |= bool(happened)
        fresh = sum(known_time > progress.update_time for known_time, _, _ in labelled)
        if not frozen and updating.is_due(fresh, progress.alarmed):
            happened.append(self._update(active, labelled, fresh, volatile))
            progress.update_time, progress.alarmed = labelled[-1][0], False
        self._events.save(progress.model_dump(), happened)
        for kind, detail, version in happened:
            metrics.ADAPTATION_EVENTS.labels(kind).inc()
            _log.log(
                logging.WARNING if kind == "alarm" else logging.INFO, f"{kind}: {detail}", extra={"model": version}
            )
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
        """When each label came, its decision and its class, oldest first."""
        with self._database.reading() as connection:
            ids = set(self._records.latest_labelled(connection, self._namespace, updating.MOST_LABELS))
            decisions = load_decisions(connection, "sentiment", [(self._namespace, each) for each in ids])
            standing = standing_labels(connection, [decision.key for decision in decisions])
        found = [(known, decisions[at], LABELS.index(label)) for at, (label, _, known) in standing.items()]
        # A text that was scored twice counts once, or it could be both learned from and judged on.
        once = {
            (entry[1].request.text, entry[1].request.entity): entry
            for entry in sorted(found, key=lambda entry: entry[0])
            if not entry[1].response.not_assessed
        }
        return sorted(once.values(), key=lambda entry: entry[0])

    def _watch(self, progress: Progress, labelled: Sequence[Labelled], volatile: bool) -> list[str]:
        with self._database.reading() as connection:
            latest = latest_decisions(
                connection, "sentiment", self._namespace, _MOST_DECISIONS, now_micros() + 1, progress.decision_time
            )
        outcomes = [
            self._records.outcome(each.response) for each in reversed(latest) if each.model_version == progress.version
        ]
        entropies = [float(entropy(np.array(each.probabilities))) for each in outcomes if each.called]
        errors = [
            float(self._records.outcome(decision.response).called != LABELS[label])
            for known_time, decision, label in labelled
            if known_time > progress.label_time and decision.model_version == progress.version
        ]
        progress.decision_time = latest[0].time if latest else progress.decision_time
        progress.label_time = labelled[-1][0] if labelled else progress.label_time
        return progress.drift.alarms(entropies, errors, volatile)

    def _update(self, active: str, labelled: Sequence[Labelled], fresh: int, volatile: bool) -> tuple[str, str, str]:
        bundle = self._bundles.bundle(active)
        learner = updating.learner_for(bundle)
        first = bundle.manifest.settings.get(ADAPTED_FROM)
        original = updating.learner_for(self._bundles.bundle(first)) if first else learner
        if not (learner and original):
            return "rejected", f"a model of the method `{bundle.manifest.method}` has no part that can adapt", ""
        window = labelled[updating.window_start(np.array([entry[0] for entry in labelled]), volatile) :]
        rows = learner.rows(
            [learner.passages(each.request.text, each.details.get(SPELLINGS, ())) for _, each, _ in window]
        )
        labels, reference = np.array([label for _, _, label in window]), updating.Reference(self._reference, original)
        update = updating.try_update(learner, learner.stored, rows, labels, fresh, reference, volatile)
        if not update.wins:
            return "rejected", update.summary, ""
        with tempfile.TemporaryDirectory() as folder:
            learner.write(update.weights, Path(folder), update.figures)
            version = self._bundles.add(pack(open_bundle(Path(folder), "sentiment", FEATURES_VERSION))).version

        def promote(state: RegistryState) -> RegistryState:
            if state.promoted[-1:] not in ((), (active,)):
                raise Conflict("the active model changed")
            return replace(state, promoted=(*(state.promoted or (active,)), version))

        with suppress(Conflict):
            if (lease := self._events.take_lease(self._name)) and not lease.frozen:
                change(self._database, "sentiment", "promote", version, AUTOMATIC, promote)
                return "promoted", update.summary, version
        return "rejected", "the model was changed or frozen meanwhile", ""
