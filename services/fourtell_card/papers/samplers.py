"""Ways of balancing the classes before training."""

from collections.abc import Callable

import numpy as np
from sklearn.neighbors import NearestNeighbors

_NEIGHBOURS = 5

Sampler = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def minority_pairs(
    points: Callable[[np.ndarray], np.ndarray], labels: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Enough minority rows to make the classes equal, each with one of its five nearest minority neighbours."""
    counts = np.bincount(labels, minlength=2)
    minority = np.flatnonzero(labels == counts.argmin())
    nearest = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(minority) - 1)).fit(points(minority)).kneighbors()[1]
    chosen = np.arange(np.ptp(counts)) % len(minority)
    return minority[chosen], minority[nearest[chosen, rng.integers(nearest.shape[1], size=len(chosen))]]


def swap_last_feature(
    inputs: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Khine and Myint's sampler: copies of minority rows that take their last feature from a neighbour."""
    rows, neighbours = minority_pairs(inputs.__getitem__, labels, rng)
    added = inputs[rows]
    added[:, -1] = inputs[neighbours, -1]
    return np.concatenate([inputs, added]), np.concatenate([labels, labels[rows]])


def compared_samplers(seed: int) -> dict[str, Sampler]:
    from imblearn import over_sampling, under_sampling

    return {
        "none": lambda inputs, labels: (inputs, labels),
        "random over": over_sampling.RandomOverSampler(random_state=seed).fit_resample,
        "random under": under_sampling.RandomUnderSampler(random_state=seed).fit_resample,
        "SMOTE": over_sampling.SMOTE(random_state=seed).fit_resample,
        "ADASYN": over_sampling.ADASYN(random_state=seed).fit_resample,
        "NearMiss": under_sampling.NearMiss().fit_resample,
        "Tomek links": under_sampling.TomekLinks().fit_resample,
        "authors'": lambda inputs, labels: swap_last_feature(inputs, labels, np.random.default_rng(seed)),
    }
