"""Calibrates a model's raw class scores into probabilities."""

import numpy as np
from pydantic import BaseModel

# float32 cannot tell smaller probabilities apart once they have been subtracted from 1.
_SMALLEST = 1e-7


class Calibration(BaseModel, frozen=True):
    """softmax(scale * log(p) + bias): Platt scaling for two classes, temperature and bias for more."""

    scale: float = 1.0
    bias: tuple[float, ...] = (0.0,)

    def apply(self, raw: np.ndarray) -> np.ndarray:
        logits = self.scale * np.log(np.maximum(raw, _SMALLEST, dtype=np.float64)) + self.bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def log_loss(self, raw: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(-np.average(np.log(self.apply(raw)[np.arange(len(labels)), labels] + 1e-300), weights=weights))

    @classmethod
    def fit(cls, raw: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        """Fit on rows that the model was not trained on."""
        from scipy.optimize import minimize

        rows, classes = raw.shape
        # Platt's soft targets keep a small, perfectly separated sample from giving certainty.
        doubt = 1 / (np.bincount(labels, minlength=classes)[labels] + 2)
        targets = np.repeat(doubt[:, None] / (classes - 1), classes, axis=1)
        targets[np.arange(rows), labels] = 1 - doubt

        def candidate(values: np.ndarray) -> "Calibration":
            return cls(scale=values[0], bias=(0.0, *values[1:]))

        def loss(values: np.ndarray) -> float:
            logs = np.log(candidate(values).apply(raw) + 1e-300)
            return float(-np.average((targets * logs).sum(axis=1), weights=weights) * rows)

        start = [1.0] + [0.0] * (classes - 1)
        bounds = [(0.05, 20.0)] + [(-20.0, 20.0)] * (classes - 1)
        return candidate(minimize(loss, start, bounds=bounds).x)
