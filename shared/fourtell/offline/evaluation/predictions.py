"""A model's predictions with the true labels, and the choice of a file's held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import polars as pl

from fourtell.errors import InvalidInput
from fourtell.offline.tables.table import Table


@dataclass(frozen=True)
class Predictions:
    labels: Sequence[str]
    # An index into `labels`, for each row.
    true_labels: np.ndarray
    # [row, label], with NaN where the row was not assessed.
    probabilities: np.ndarray
    # Which rows these are, in words.
    rows: str
    # For two labels: the probability from which the second one is predicted.
    threshold: float = 0.5
    # Rows with equal values are not independent (one card, one clone family), and are resampled together.
    groups: np.ndarray | None = None
    # For a report: each row's value in some ways of slicing, what a baseline reads, and a row in words.
    slices: Mapping[str, np.ndarray] = field(default_factory=dict)
    plain_inputs: np.ndarray | Sequence[str] | None = None
    describe: Callable[[int], str] = lambda row: f"evaluated row {row + 1}"
    # For two labels: what kind of positive each row is, or "". Each kind gets its own recall.
    patterns: np.ndarray | None = None

    @property
    def is_assessed(self) -> np.ndarray:
        return ~np.isnan(self.probabilities).any(axis=1)

    @property
    def row_groups(self) -> np.ndarray:
        """Without `groups`, each row is a group of its own."""
        return np.arange(len(self.true_labels)) if self.groups is None else self.groups


def banded(values: np.ndarray, edges: Sequence[int]) -> np.ndarray:
    """Names of bands, padded so that they sort in order."""
    width = len(str(edges[-1]))
    names = [f"{low:>{width}} to under {high}" for low, high in pairwise((0, *edges))] + [f"{edges[-1]} and over"]
    return np.array(names, object)[np.digitize(np.nan_to_num(values), edges)]


def held_out_rows(table: Table, split: str | None) -> tuple[pl.Series, str]:
    """The rows of `split`. With none named: the test rows, else the validation rows, else all."""
    splits = pl.Series(table.splits())
    split = split or next((name for name in ("test", "validation") if (splits == name).any()), "all")
    if split == "all":
        return splits.is_not_null(), "all"
    if not (splits == split).any():
        raise InvalidInput(f"{table.path} has no row whose split is {split}")
    return splits == split, f"the {split} split"
