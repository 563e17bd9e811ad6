"""A batch of payments with their features, which are always read by name."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import orjson

from fourtell_card.features.columns import PaymentColumns


class FeatureSchema:
    """The names of a batch's features, in column order. A name that begins with `_` is for models only."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self.columns = {name: column for column, name in enumerate(self.names)}
        self._selections: dict[tuple[str, ...], np.ndarray] = {}

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(" ".join(self.names).encode()).hexdigest()[:10]

    def select(self, values: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
        """The named columns of `values`. One that the schema lacks is NaN."""
        if names not in self._selections:
            self._selections[names] = np.array([self.columns.get(name, -1) for name in names], int)
        columns = self._selections[names]
        selected = values[:, columns]
        selected[:, columns < 0] = np.nan
        return selected

    def named(self, row: np.ndarray, prefix: str = "") -> dict[str, float]:
        """The known values of one row that callers see, or else those whose names have a prefix, without it."""
        known = ((name, value) for name, value in zip(self.names, shortest(row), strict=True) if value is not None)
        if prefix:
            return {name.removeprefix(prefix): value for name, value in known if name.startswith(prefix)}
        return {name: value for name, value in known if name[0] != "_"}


@dataclass(frozen=True)
class FeatureBatch:
    payments: PaymentColumns
    schema: FeatureSchema
    # [payment, feature], as float32. NaN is unknown.
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.payments)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[:, self.schema.columns[name]]

    def select(self, names: tuple[str, ...]) -> np.ndarray:
        return self.schema.select(self.values, names)

    def take(self, rows: np.ndarray | slice) -> "FeatureBatch":
        return FeatureBatch(self.payments.take(rows), self.schema, self.values[rows])

    def named(self, row: int) -> dict[str, float]:
        return self.schema.named(self.values[row])


def shortest(values: np.ndarray) -> list:
    """In the shortest decimals that give the same float32, so 42.1 is not written as 42.099998. NaN is None."""
    return orjson.loads(orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY))
