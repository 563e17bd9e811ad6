"""Runs the same bundle in process whenever Triton does not answer, for a signal whose callers cannot wait."""

import logging
import threading

import numpy as np

from fourtell.errors import DeadlineExceeded, Unavailable
from fourtell.inference.base import FALLBACK, Inference, Tensors
from fourtell.telemetry.stages import time_limit

_log = logging.getLogger(__name__)
_REMOTE_SECONDS = 0.25


class WithFallback:
    def __init__(self, remote: Inference, local: Inference) -> None:
        self._remote, self._local = remote, local
        # Calls leave a failed server alone until `prepare` has reached it again.
        self._is_down = True
        self._preparing = threading.Lock()
        self._latest = threading.local()

    @property
    def name(self) -> str:
        """What ran this thread's latest batch."""
        return getattr(self._latest, "name", self._remote.name)

    @property
    def runtime(self) -> str:
        return (self._local if self.name == FALLBACK else self._remote).runtime

    def prepare(self) -> None:
        """Waits a moment at most, since a frozen server must not hold up readiness."""
        if self._is_down and self._preparing.acquire(blocking=False):
            attempt = threading.Thread(target=self._recover, name="triton", daemon=True)
            attempt.start()
            attempt.join(1.0)

    def _recover(self) -> None:
        try:
            self._remote.prepare()
            self._is_down = False
        except Unavailable as error:
            _log.debug("still scoring in process: %s", error)
        finally:
            self._preparing.release()

    def run(self, inputs: Tensors) -> np.ndarray:
        if not self._is_down:
            try:
                with time_limit(_REMOTE_SECONDS):
                    self._latest.name = self._remote.name
                    return self._remote.run(inputs)
            except (Unavailable, DeadlineExceeded) as error:
                self._is_down = True
                _log.warning("scoring in process until Triton is back: %s", error)
        self._latest.name = FALLBACK
        return self._local.run(inputs)
