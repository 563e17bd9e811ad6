"""Drift alarms on a model's entropy and errors, and on its labels. The whole state is the values that are kept."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from river.drift import ADWIN

_MOST_KEPT, _LEVEL_OVER = 4096, 256
# The level after a shift is the mean of this many values.
_LATEST = 32
# In calm and in volatile markets: ADWIN's significance, and the mean entropy that is itself an alarm.
_SIGNIFICANCE, _ENTROPY_LEVEL = (0.002, 0.02), (0.85, 0.75)
# The mood of a market is always moving, so only a rise this large in the share of bad news is an alarm.
_SHARP_TURN = 0.2


def entropy(probabilities: np.ndarray) -> np.ndarray:
    """From 0 for certainty to 1 for no idea."""
    return -(probabilities * np.log(probabilities + 1e-12)).sum(axis=-1) / np.log(probabilities.shape[-1])


class ShiftDetector(BaseModel):
    """ADWIN on one stream of values."""

    # Since the last alarm, so that one shift raises one alarm.
    values: list[float] = []

    def shifts(self, fresh: Sequence[float], volatile: bool) -> list[tuple[float, float]]:
        """The mean before and after each shift that the fresh values complete."""
        waiting, found = [*self.values, *fresh], []
        detector, start = ADWIN(_SIGNIFICANCE[volatile]), 0
        for position, value in enumerate(waiting):
            detector.update(value)
            if detector.drift_detected:
                # ADWIN's own estimate is still mostly of older values at this point.
                turn = max(position + 1 - _LATEST, (start + position + 1) // 2)
                found.append((float(np.mean(waiting[start:turn])), float(np.mean(waiting[turn : position + 1]))))
                detector, start = ADWIN(_SIGNIFICANCE[volatile]), position + 1
        self.values = [round(value, 4) for value in waiting[start:][-_MOST_KEPT:]]
        return found


class Drift(BaseModel):
    entropy: ShiftDetector = ShiftDetector()
    error: ShiftDetector = ShiftDetector()
    negative_share: ShiftDetector = ShiftDetector()
    too_unsure: bool = False

    def for_new_model(self) -> "Drift":
        """Another model's entropy and errors are not drift, and the labels are the same for any model."""
        return Drift(negative_share=self.negative_share)

    def alarms(
        self, entropies: Sequence[float], errors: Sequence[float], negatives: Sequence[float], volatile: bool
    ) -> list[str]:
        """Takes each fresh prediction's entropy, and for each fresh label whether it was missed and is negative."""
        # Each with the least rise that is an alarm. Entropy is one in either direction.
        streams = (
            ("entropy", self.entropy, entropies, -1.0),
            ("the error rate", self.error, errors, 0.0),
            ("the share of negative labels", self.negative_share, negatives, _SHARP_TURN),
        )
        found = [
            f"{what} moved from {before:.2f} to {after:.2f}"
            for what, detector, fresh, least in streams
            if len(fresh)
            for before, after in detector.shifts(fresh, volatile)
            if after - before > least
        ]
        if len(latest := self.entropy.values[-_LEVEL_OVER:]) == _LEVEL_OVER:
            # It must fall well back before it counts again, or a mean near the level would raise alarm after alarm.
            level = _ENTROPY_LEVEL[volatile] - 0.05 * self.too_unsure
            was, self.too_unsure = self.too_unsure, bool(np.mean(latest) > level)
            if self.too_unsure and not was:
                found.append(f"entropy is {np.mean(latest):.2f}, above {level:.2f}")
        return found
