"""Scores live traffic with a candidate model, after the replies have gone and only while the service is idle."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable

from fourtell.decisions.log import load_decisions
from fourtell.decisions.shadow_scores import save_predictions
from fourtell.signal import Rescorer, SignalContext
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

_MOST_WAITING, _AT_ONCE = 2048, 16


class Shadow:
    def __init__(self, context: SignalContext, is_busy: Callable[[], bool]) -> None:
        self._context, self._is_busy = context, is_busy
        # The version, and how to score with it.
        self.candidate: tuple[str, Rescorer] | None = None
        self._waiting: deque[tuple[str, str]] = deque()
        self._offered = threading.Event()
        threading.Thread(target=self._work, name="shadow", daemon=True).start()

    @property
    def version(self) -> str:
        return self.candidate[0] if self.candidate else ""

    def offer(self, namespace: str, decision_ids: Iterable[str]) -> None:
        if self.candidate:
            for decision_id in decision_ids:
                if len(self._waiting) < _MOST_WAITING:
                    self._waiting.append((namespace, decision_id))
                else:
                    metrics.SHADOW_ITEMS.labels("dropped").inc()
            self._offered.set()

    def _work(self) -> None:
        while self._offered.wait():
            self._offered.clear()
            while keys := [self._waiting.popleft() for _ in range(min(_AT_ONCE, len(self._waiting)))]:
                metrics.SHADOW_ITEMS.labels(self._score(keys)).inc(len(keys))

    def _score(self, keys: list[tuple[str, str]]) -> str:
        """Gives "scored", "dropped" or "failed", for the metric."""
        if not (candidate := self.candidate) or self._is_busy():
            return "dropped"
        version, rescore = candidate
        try:
            with self._context.database.reading() as connection:
                decisions = load_decisions(connection, self._context.signal, keys)
            predictions = {
                decision.key: self._context.rescoring.prediction(response)
                for decision, response in zip(decisions, rescore(decisions), strict=True)
            }
            save_predictions(self._context.database, version, predictions)
        except Exception:
            _log.exception("the shadow model %s failed", version)
            return "failed"
        return "scored"
