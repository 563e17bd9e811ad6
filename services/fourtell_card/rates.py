"""Exchange rates by date, in US dollars for one unit of each currency."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import NamedTuple

from fourtell.card.v1.rates_pb2 import Rate
from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.feature_store.features import DAY

_DAY_ZERO = date(1970, 1, 1)
# Each has always been worth far less than a dollar, so a rate above one is upside down.
_WORTH_LESS_THAN_A_DOLLAR = {"CNY", "CZK", "DKK", "HKD", "HUF", "IDR", "INR", "JPY", "KRW", "MXN", "NOK", "SEK", "ZAR"}


class DatedRate(NamedTuple):
    currency: str
    # Days since 1970. None for a rate from the settings, which has no date.
    day: int | None
    dollars: float

    def as_message(self) -> Rate:
        written = "" if self.day is None else (_DAY_ZERO + timedelta(self.day)).isoformat()
        return Rate(currency=self.currency, usd_per_unit=self.dollars, date=written)


def day_of(written: str) -> int:
    """An empty date is today."""
    try:
        return (date.fromisoformat(written) - _DAY_ZERO).days if written else now_micros() // DAY
    except ValueError:
        raise InvalidInput(f"{written} is not a date", field="date") from None


def checked_rate(currency: str, day: int, dollars: float) -> DatedRate:
    currency = currency.upper()
    if currency == "USD" and dollars != 1:
        raise InvalidInput("rates are in US dollars, so that of USD can only be 1", field="usd_per_unit")
    if currency in _WORTH_LESS_THAN_A_DOLLAR and dollars > 1:
        problem = f"one {currency} is not {dollars:g} dollars: give the dollars for one unit, and not the reverse"
        raise InvalidInput(problem, field="usd_per_unit")
    return DatedRate(currency, day, dollars)


@dataclass(frozen=True)
class ExchangeRates:
    # From the settings.
    undated: Mapping[str, float] = field(default_factory=dict)
    # For each currency, its days in order, and the rate of each.
    dated: Mapping[str, tuple[list[int], list[float]]] = field(default_factory=dict)

    def with_rates(self, new_rates: Iterable[DatedRate]) -> "ExchangeRates":
        changed: dict[str, dict[int, float]] = {}
        for currency, day, dollars in new_rates:
            if currency not in changed:
                changed[currency] = dict(zip(*self.dated.get(currency, ((), ())), strict=True))
            changed[currency][day or 0] = dollars
        in_order = {
            currency: (days := sorted(by_day), [by_day[day] for day in days]) for currency, by_day in changed.items()
        }
        return replace(self, dated={**self.dated, **in_order})

    def on_day(self, currency: str, day: int) -> DatedRate:
        """The latest rate up to that day, or else the undated one, or else the earliest. NaN if there is none."""
        days, dollars = self.dated.get(currency, ([], []))
        latest = bisect_right(days, day) - 1
        if latest < 0 and (currency in self.undated or not days):
            return DatedRate(currency, None, self.undated.get(currency, 1.0 if currency == "USD" else math.nan))
        return DatedRate(currency, days[max(latest, 0)], dollars[max(latest, 0)])

    def rate(self, currency: str, target: str, time: int) -> float:
        """What one unit of `currency` was in `target` at that time. A payment that names no currency is in `target`."""
        if currency in ("", target):
            return 1.0
        return self.on_day(currency, time // DAY).dollars / self.on_day(target, time // DAY).dollars
