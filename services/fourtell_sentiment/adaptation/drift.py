"""Alarms on a stream of entropies or errors. Its whole state is the values that it has kept."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from river.drift import ADWIN

_MOST_KEPT, _LEVEL_OVER = 4096, 256
# In calm and in volatile markets: ADWIN's significance, and the mean entropy that is itself an alarm.
_SIGNIFICANCE, _ENTROPY_LEVEL = (0.002, 0.02), (0.85, 0.75)


def entropy(probabilities: np.ndarray) -> np.ndarray:
    """From 0 for certainty to 1 for no idea."""
    return -(probabilities * np.log(probabilities + 1e-12)).sum(axis=-1) / np.log(probabilities.shape[-1])


class Watch(BaseModel):
    # Since the last alarm, so that one shift raises one alarm.
    values: list[float] = []

    def shifts(self, fresh: Sequence[float], volatile: bool) -> list[tuple[float, float]]:
        """The mean before and after each shift that the fresh values complete."""
        waiting, found = [*self.values, *fresh], []
        detector, start = ADWIN(_SIGNIFICANCE[volatile]), 0
        for position, value in enumerate(waiting):
            detector.update(value)
            if detector.drift_detected:
                found.append((float(np.mean(waiting[start:position])), float(detector.estimation)))
                detector, start = ADWIN(_SIGNIFICANCE[volatile]), position + 1
        self.values = [round(value, 4) for value in waiting[start:][-_MOST_KEPT:]]
        return found


class Drift(BaseModel):
    entropy: Watch = Watch()
    error: Watch = Watch()
    too_unsure: bool = False

    def alarms(self, entropies: Sequence[float], errors: Sequence[float], volatile: bool) -> list[str]:
        found = [
            f"{what} moved from {before:.2f} to {after:.2f}"
            for what, watch, fresh in (("entropy", self.entropy, entropies), ("the error rate", self.error, errors))
            if len(fresh)
            for before, after in watch.shifts(fresh, volatile)
            if what == "entropy" or after > before
        ]
        if len(latest := self.entropy.values[-_LEVEL_OVER:]) == _LEVEL_OVER:
            # It must fall well back before it counts again, or a mean near the level would raise alarm after alarm.
            level = _ENTROPY_LEVEL[volatile] - 0.05 * self.too_unsure
            was, self.too_unsure = self.too_unsure, bool(np.mean(latest) > level)
            if self.too_unsure and not was:
                found.append(f"entropy is {np.mean(latest):.2f}, above {level:.2f}")
        return found
