"""The features' names, and the vector that a bundle reads.

A name keeps its meaning for good, so a new meaning gets a new name. A bundle lists the names that it reads, and a
stored profile holds its features by name, so adding a feature disturbs neither.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fourtell.errors import SetupError
from fourtell.inference.bundle import Manifest
from fourtell_ponzi.counts import COUNT_NAMES
from fourtell_ponzi.flow.structure import ANY_ASSET_STRUCTURE_NAMES, STRUCTURE_NAMES
from fourtell_ponzi.lexicon import LEXICON_NAMES
from fourtell_ponzi.simulation.measures import ANY_ASSET_NAMES, COIN_NAMES
from fourtell_ponzi.vocabulary import VOCABULARY_NAMES

FEATURE_GROUPS = {
    "counts": COUNT_NAMES,
    "vocabulary": VOCABULARY_NAMES,
    "structure": STRUCTURE_NAMES,
    "coin_behaviour": COIN_NAMES,
    "behaviour": (*ANY_ASSET_NAMES, *ANY_ASSET_STRUCTURE_NAMES),
    "lexicon": LEXICON_NAMES,
}
FEATURE_NAMES = tuple(name for names in FEATURE_GROUPS.values() for name in names)
COLUMNS = {name: column for column, name in enumerate(FEATURE_NAMES)}
# Those whose drift is watched.
WATCHED = (*STRUCTURE_NAMES, *ANY_ASSET_NAMES)

# What a bundle of version 2 reads, since it lists no names. So these four groups never change.
_VERSION_2_NAMES = (*COUNT_NAMES, *VOCABULARY_NAMES, *STRUCTURE_NAMES, *COIN_NAMES)


def features_read_by(manifest: Manifest) -> Sequence[str]:
    names = manifest.settings.get("features") or _VERSION_2_NAMES
    if missing := [name for name in names if name not in COLUMNS]:
        raise SetupError(f"the Ponzi model reads a feature that this release does not compute: {missing[0]}")
    return names


class FeatureVector:
    """Lays a contract's features out in the order of some names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._columns = {name: column for column, name in enumerate(names)}
        counts = [(self._columns[name], place) for place, name in enumerate(COUNT_NAMES) if name in self._columns]
        self._count_columns, self._count_places = np.array(counts, int).reshape(-1, 2).T
        # Vocabulary is stored only where the code has it.
        self._required = self._columns.keys() - {*COUNT_NAMES, *VOCABULARY_NAMES}

    def can_be_made_from(self, named: Mapping[str, float]) -> bool:
        """False for features that were computed before one of the names existed."""
        return not named or self._required <= named.keys()

    def of(self, counts: np.ndarray, named: Mapping[str, float]) -> np.ndarray:
        """With nothing `named`, as for a listing without operands, all but the counts are NaN."""
        vector = np.full(len(self._columns), 0 if named else np.nan, np.float32)
        vector[self._count_columns] = counts[self._count_places]
        for name, value in named.items():
            if name in self._columns:
                vector[self._columns[name]] = value
        return vector
