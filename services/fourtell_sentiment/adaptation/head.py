"""The default model adapts through its last layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fourtell_sentiment.adaptation.learner import Learner, Weights

_WEIGHT, _BIAS = "head.weight", "head.bias"
# How far one update may move from the weights before it, as the variance of a prior around them.
_WEIGHT_FREEDOM, _BIAS_FREEDOM, _SHRINK_FREEDOM = 0.03, 1.0, 1.0
_MOST_SHRINK = 0.5


class HeadLearner(Learner):
    adapted = (_WEIGHT, _BIAS)

    def frozen_outputs(self, graph: onnx.GraphProto) -> list[str]:
        return [node.input[0] for node in graph.node if _WEIGHT in node.input]

    def embed(self, texts: Sequence[Sequence[str]]) -> list[Any]:
        vectors: list[list[np.ndarray]] = [[] for _ in texts]
        for text, (vector,) in self.run_frozen(texts):
            vectors[text].append(vector)
        return [np.mean(each, axis=0) for each in vectors]

    def uncalibrated(self, weights: Weights, embeddings: Sequence[Any]) -> np.ndarray:
        return softmax(np.array(embeddings) @ weights[_WEIGHT].T + weights[_BIAS], axis=1)

    def fit(self, weights: Weights, embeddings: Sequence[Any], labels: np.ndarray, rate: float) -> Weights:
        """Logistic regression that stays near the old weights.

        Only classes that occur compete, so labels that are all bullish or bearish do not unteach neutral.
        """
        calibration, vectors = self.bundle.manifest.calibration, np.array(embeddings, float)
        present, truth = np.unique(labels, return_inverse=True)
        old = np.column_stack([weights[_WEIGHT], weights[_BIAS]])[present].astype(float)
        centre = vectors.mean(axis=0)
        # Centred, so that the bias alone can follow a change in the class shares.
        inputs = np.column_stack([vectors - centre, np.ones(len(vectors))])
        old[:, -1] += old[:, :-1] @ centre
        own = old - old.mean(axis=0)
        offset = np.broadcast_to(calibration.bias, len(weights[_BIAS]))[present]
        spread = np.sqrt(rate * np.array([_WEIGHT_FREEDOM] * len(centre) + [_BIAS_FREEDOM]))

        def moved(step: np.ndarray) -> np.ndarray:
            """The last value scales the old weights as a whole: on a new kind of text, a model is too sure."""
            return old + step[:-1].reshape(old.shape) * spread + step[-1] * _SHRINK_FREEDOM * own

        def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(calibration.scale * inputs @ moved(step).T + offset, axis=1)
            slope = calibration.scale * (np.exp(logs) - np.eye(len(present))[truth]).T @ inputs
            gradient = np.append(slope * spread, _SHRINK_FREEDOM * (slope * own).sum())
            return step @ step / 2 - logs[np.arange(len(truth)), truth].sum(), step + gradient

        # One odd batch of labels must not turn all that the model knows upside down.
        bounds = [(None, None)] * old.size + [(-_MOST_SHRINK / _SHRINK_FREEDOM, None)]
        new = moved(minimize(loss, np.zeros(old.size + 1), jac=True, bounds=bounds, options={"maxiter": 200}).x)
        matrix, bias = weights[_WEIGHT].copy(), weights[_BIAS].copy()
        matrix[present], bias[present] = new[:, :-1], new[:, -1] - new[:, :-1] @ centre
        return weights | {_WEIGHT: matrix, _BIAS: bias}
