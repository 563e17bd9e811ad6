"""The intervals that readings cover: by the calendar, or by an exchange's sessions. Times are in microseconds."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from fourtell.errors import InvalidInput
from fourtell.feature_store.features import DAY

WEEK = 7 * DAY
# 1 January 1970 was a Thursday.
_FIRST_MONDAY = 4 * DAY


class Intervals(Protocol):
    def around(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end of the interval that holds each time."""

    def start_of(self, time: int) -> int: ...

    def sessions(self, starts: np.ndarray) -> list[str]:
        """For the intervals with these starts, the date of the session in which each closes, or empty texts."""


def intervals_of(length: int, exchange: str) -> Intervals:
    return _Sessions(length, exchange) if exchange else _Calendar(length)


@dataclass(frozen=True)
class _Calendar:
    length: int

    def around(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        origin = 0 if self.length % WEEK else _FIRST_MONDAY
        starts = times - (times - origin) % self.length
        return starts, starts + self.length

    def start_of(self, time: int) -> int:
        return int(self.around(np.array([time]))[0][0])

    def sessions(self, starts: np.ndarray) -> list[str]:
        return [""] * len(starts)


@lru_cache(16)
def _schedule(exchange: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each session's date, open and close, with holidays and early closes."""
    # It brings pandas, which most processes never need.
    import exchange_calendars

    if exchange not in exchange_calendars.get_calendar_names():
        raise InvalidInput("must be a market identifier code, such as XNYS, XLON or XTKS", field="exchange")
    try:
        calendar = exchange_calendars.get_calendar(exchange, start="1970-01-01")
    except ValueError:
        # Its holidays are known only from some later year.
        first_day = exchange_calendars.get_calendar(exchange).bound_min()
        calendar = exchange_calendars.get_calendar(exchange, start=first_day)
    return calendar.sessions.to_numpy("datetime64[D]"), calendar.opens_nanos // 1000, calendar.closes_nanos // 1000


class _Sessions:
    """A day or a week runs from one close to the next, so news after the close counts for the following session.

    Shorter intervals count from the open, and one more holds the time for which the exchange was shut.
    """

    def __init__(self, length: int, exchange: str) -> None:
        if length > DAY and length != WEEK:
            raise InvalidInput("must be a week, a day or less, to follow an exchange's sessions", field="interval")
        self._length, self._exchange = length, exchange.upper()
        self._dates, self._opens, self._closes = _schedule(self._exchange)
        if length == WEEK:
            weeks = (self._dates.astype(np.int64) * DAY - _FIRST_MONDAY) // WEEK
            last_of_week = np.flatnonzero(np.diff(weeks))
            self._dates, self._closes = self._dates[last_of_week], self._closes[last_of_week]

    def around(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        session = np.searchsorted(self._closes, times, side="right")
        if np.any((session == 0) | (session == len(self._closes))):
            known = f"{self._dates[1]} to {self._dates[-1]}"
            raise InvalidInput(f"has sessions only from {known}: narrow the times", field="exchange")
        previous_closes, closes = self._closes[session - 1], self._closes[session]
        if self._length >= DAY:
            return previous_closes, closes
        opens = self._opens[session]
        starts, is_shut = times - (times - opens) % self._length, times < opens
        ends = np.minimum(starts + self._length, closes)
        return np.where(is_shut, previous_closes, starts), np.where(is_shut, opens, ends)

    def start_of(self, time: int) -> int:
        return int(self.around(np.array([time]))[0][0]) if self._closes[0] <= time < self._closes[-1] else time

    def sessions(self, starts: np.ndarray) -> list[str]:
        return self._dates[np.searchsorted(self._closes, starts, side="right")].astype(str).tolist()
