"""Groups near copies, and deals the groups into folds, so that no model is tested on a clone of its data."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fourtell_ponzi.sketches import NEAR_COPY, bands_of, similarity

_FOLDS = 5


def families_of(sketches: np.ndarray, stated: Sequence[str | None], creators: Sequence[str | None]) -> np.ndarray:
    """Rows are linked by a stated family or a creator, and unless every row states a family, by likeness."""
    first: dict[Hashable, int] = {}
    links = [
        (row, first.setdefault((kind, value) if value else row, row))
        for kind, values in enumerate((stated, creators))
        for row, value in enumerate(values)
    ]
    if not all(stated):
        for band in bands_of(sketches).T:
            # Each row is compared with the first that shares this band.
            _, firsts, group = np.unique(band, return_index=True, return_inverse=True)
            leaders = firsts[group]
            near = np.flatnonzero(similarity(sketches, sketches[leaders]) >= NEAR_COPY)
            links += zip(near.tolist(), leaders[near].tolist(), strict=True)
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(sketches),) * 2)
    return connected_components(graph, directed=False)[1]


def folds_of(families: np.ndarray, labels: np.ndarray, stated: Sequence[str | None], seed: int) -> np.ndarray:
    """The stated folds if every row has one and they split no family."""
    if (
        all(stated)
        and len(set(zip(families, stated, strict=True))) == len(set(families))
        and 3 <= len(set(stated)) <= 10
    ):
        return np.unique(np.array(stated), return_inverse=True)[1]
    schemes: defaultdict[int, int] = defaultdict(int)
    for family, label in zip(families, labels, strict=True):
        schemes[family] += label
    shuffled = np.random.default_rng(seed).permutation(list(schemes))
    # Dealt from the most Ponzi rows down, so that each fold gets its share.
    fold_of = {family: place % _FOLDS for place, family in enumerate(sorted(shuffled, key=lambda f: -schemes[f]))}
    return np.array([fold_of[family] for family in families])
