"""Histograms of a model's validation scores and features, against which drift is measured."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

SCORE = "score"
# Finer at the top, where a rare class shows.
_QUANTILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
_SMALLEST_SHARE = 1e-3


def _shares(edges: list[float], values: np.ndarray) -> np.ndarray:
    """The last bin is for missing values. Edges and values meet as float32, which is what features are."""
    bins = np.searchsorted(np.array(edges, np.float32), values.astype(np.float32))
    return np.bincount(np.where(np.isnan(values), len(edges) + 1, bins), minlength=len(edges) + 2) / len(values)


class ReferenceHistogram(BaseModel):
    edges: list[float]
    shares: list[float]

    def psi(self, values: np.ndarray) -> float:
        """The population stability index."""
        then, now = (np.maximum(shares, _SMALLEST_SHARE) for shares in (self.shares, _shares(self.edges, values)))
        return float((now - then) @ np.log(now / then))


def profile_of(columns: Mapping[str, np.ndarray]) -> dict[str, ReferenceHistogram]:
    """A value that was never known is left out."""
    profile = {}
    for name, values in columns.items():
        if len(known := values[~np.isnan(values)]):
            edges = np.unique(np.quantile(known, _QUANTILES, method="lower")).tolist()
            profile[name] = ReferenceHistogram(edges=edges, shares=_shares(edges, values).round(5).tolist())
    return profile
