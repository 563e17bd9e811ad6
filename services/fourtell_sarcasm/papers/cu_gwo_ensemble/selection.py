"""The four feature scores, and the search for a subset."""

from typing import Any

import numpy as np
from scipy.stats import entropy
from sklearn.feature_selection import chi2
from sklearn.metrics import hinge_loss, mutual_info_score, normalized_mutual_info_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from fourtell_sarcasm.papers.cu_gwo_ensemble.wolves import Clans, grey_wolf_search

POPULATION, EPOCHS = 5, 25
_MOST_ROWS = 800


def feature_scores(features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Information gain is that of the best single cut; the other two measures of entropy use ten bins."""
    ranks: list[Any] = [np.searchsorted(np.quantile(column, np.arange(1, 10) / 10), column) for column in features.T]
    return {
        "chi-square": np.nan_to_num(chi2(minmax_scale(features).clip(0), labels)[0]),
        "mutual information": np.array([mutual_info_score(labels, bins) for bins in ranks]),
        "information gain": np.array([_best_cut_gain(bins, labels) for bins in ranks]),
        "symmetric uncertainty": np.array([normalized_mutual_info_score(labels, bins) for bins in ranks]),
    }


def _best_cut_gain(bins: np.ndarray, labels: np.ndarray) -> float:
    counts = np.bincount(bins * 2 + labels, minlength=20).reshape(10, 2)
    below = counts.cumsum(axis=0)
    after = sum(side.sum(axis=1) * entropy(side + 1e-12, axis=1) for side in (below, below[-1] - below))
    return float(entropy(below[-1]) - np.min(after) / len(labels))


def select_features(features: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Column numbers. A feature is in the subset where a wolf's position is above a half."""
    rows = rng.permutation(len(labels))[:_MOST_ROWS]
    total = sum(minmax_scale(scores) for scores in feature_scores(features, labels).values())
    merit = np.argsort(np.argsort(total)) / (features.shape[1] - 1)

    def subset(position: np.ndarray) -> np.ndarray:
        return np.flatnonzero((position > 0.5) | (position == position.max()))

    def loss(position: np.ndarray) -> float:
        chosen = features[np.ix_(rows, subset(position))]
        return float(
            hinge_loss(labels[rows], cross_val_predict(SVC(), chosen, labels[rows], cv=3, method="decision_function"))
        )

    start = (merit + rng.random((POPULATION, len(merit)))) / 2
    return subset(grey_wolf_search(loss, start, EPOCHS, rng, Clans()).position)
