"""The operator's volatility series, such as the VIX."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fourtell.feature_store.features import DAY
from fourtell.offline.tables.reader import read_table

_HIGH_QUANTILE, _STALE_AFTER = 0.9, 7 * DAY


@dataclass(frozen=True)
class Volatility:
    known_times: np.ndarray
    values: np.ndarray

    @classmethod
    def read(cls, path: Path) -> "Volatility":
        table = read_table(path, {"time": ("date",), "value": ("close", "vix", "volatility", "vixcls")})
        table.require("time", "value")
        times, values = table.times("time"), table.numbers("value")
        table.require_clean()
        given = times.is_not_null() & values.is_not_null()
        known_times = times.filter(given).to_numpy()
        # A value with a date alone is a close, which nobody knows until the day is over.
        known_times = known_times + DAY * (known_times % DAY == 0).all()
        order = known_times.argsort()
        return cls(known_times[order], values.filter(given).to_numpy()[order])

    def at(self, time: int) -> float:
        """The latest value that was known, or NaN if it is over a week old."""
        count = np.searchsorted(self.known_times, time, side="right")
        return self.values[count - 1] if count and time - self.known_times[count - 1] <= _STALE_AFTER else np.nan

    def is_high(self, time: int) -> bool:
        """Above nine in ten of the values that were known by then."""
        latest = self.at(time)
        return not np.isnan(latest) and bool(
            latest > np.quantile(self.values[self.known_times <= time], _HIGH_QUANTILE)
        )
