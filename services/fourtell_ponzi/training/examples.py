"""Labelled contracts from files, with their features and their folds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from fourtell.errors import InvalidInput
from fourtell.offline.tables.cells import YES_OR_NO
from fourtell.offline.tables.table import Table
from fourtell.progress import progress
from fourtell_ponzi.chain.state import on_real_storage
from fourtell_ponzi.columns import LABEL_WORDS, contracts_in
from fourtell_ponzi.contract import Contract
from fourtell_ponzi.features import FEATURE_NAMES, FeatureVector
from fourtell_ponzi.known_schemes import save_known_schemes, save_learned
from fourtell_ponzi.profile import Profile, profile_of
from fourtell_ponzi.training.families import families_of, folds_of

# Starting other processes takes as long as analysing this many contracts.
_WORTH_SHARING = 300
_FEWEST_FAMILIES = 3


@dataclass(frozen=True)
class Examples:
    """Training rows, as arrays with an entry for every row."""

    features: np.ndarray
    labels: np.ndarray
    families: np.ndarray
    folds: np.ndarray
    # False for a proxy, or for bytes that are no code, which the service would not score.
    assessable: np.ndarray
    # True where the analysis did not see how the money leaves.
    inconclusive: np.ndarray
    # True for a contract that was written to be learned from, and never deployed.
    synthetic: np.ndarray
    hashes: np.ndarray
    names: np.ndarray
    sketches: np.ndarray
    opcodes: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def weights(self) -> np.ndarray:
        """Each row's weight, such that a family counts as the square root of its size."""
        _, member, sizes = np.unique(self.families, return_inverse=True, return_counts=True)
        return sizes[member] ** -0.5

    def deployed_rows(self) -> np.ndarray:
        """Which rows may teach resemblance. Synthetic ones share their author's style, unless there is nothing else."""
        return ~self.synthetic | (len(set(self.labels[~self.synthetic])) < 2)

    def deployed(self) -> "Examples":
        return self[self.deployed_rows()]

    def require_both_labels(self) -> None:
        for label, kind in enumerate(("other", "Ponzi")):
            if len(set(self.folds[self.assessable & (self.labels == label)])) < _FEWEST_FAMILIES:
                raise InvalidInput(
                    f"training needs {kind} contracts of at least {_FEWEST_FAMILIES} families, in different folds"
                )

    def save_index(self, folder: Path) -> None:
        ponzi = self[self.deployed_rows() & (self.labels == 1)]
        first = np.unique(ponzi.sketches, axis=0, return_index=True)[1]
        save_known_schemes(folder, dict(zip(ponzi.names[first], ponzi.sketches[first], strict=True)))
        save_learned(folder, self.hashes)


def _profiles(contracts: Sequence[Contract]) -> list[Profile]:
    distinct = {contract.hash: contract for contract in contracts}
    workers = Parallel(-1 if len(distinct) > _WORTH_SHARING else 1, return_as="generator")
    found = progress(workers(map(delayed(profile_of), distinct.values())), "Running contracts", len(distinct))
    by_hash = dict(zip(distinct, found, strict=True))
    return [on_real_storage(contract, by_hash[contract.hash], None, None) for contract in contracts]


def read_examples(tables: Sequence[Table], seed: int = 0) -> Examples:
    """Families and folds are the files' own where every row has them, and are worked out otherwise."""
    given = [contracts_in(table) for table in tables]
    labels = np.array([label for table in tables for label in table.labels(LABEL_WORDS)])
    contracts = [contract for each in given for contract in each if contract]
    profiles = _profiles(contracts)

    def column(name: str) -> list[str | None]:
        return [cell for table in tables for cell in table.text(name)]

    hashes, sketches = np.array([contract.hash for contract in contracts]), np.array([p.sketch for p in profiles])
    vector = FeatureVector(FEATURE_NAMES)
    families = families_of(sketches, column("family"), column("creator"))
    return Examples(
        features=np.array([vector.of(profile.counts, profile.named_features()) for profile in profiles]),
        labels=labels,
        families=families,
        folds=folds_of(families, labels, column("fold"), seed),
        assessable=np.array([profile.runs and not profile.forwarding for profile in profiles]),
        inconclusive=np.array([bool(profile.gap) for profile in profiles]),
        synthetic=np.array([YES_OR_NO.get((cell or "").lower()) == 1 for cell in column("synthetic")]),
        hashes=hashes,
        names=np.array([address or str(code) for address, code in zip(column("address"), hashes, strict=True)], object),
        sketches=sketches,
        opcodes=np.array([contract.opcodes for contract in contracts], object),
    )
