"""Polls feeds in turn. One that fails is tried again later, and never stops the others."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from fourtell.errors import FourtellError, InvalidInput, Overloaded, SetupError, Unavailable
from fourtell.sentiment.v1.index_pb2 import IngestRequest

_log = logging.getLogger(__name__)
_LONGEST_PAUSE = 3600.0


class Feed(Protocol):
    name: str

    def poll(self) -> Iterator[IngestRequest]:
        """Each request is stored before the next is asked for."""


def trading_hours(exchange: str) -> Callable[[datetime], bool]:
    """Whether an exchange, such as XNYS, is open at some moment, with its holidays and early closes."""
    if exchange == "always":
        return lambda moment: True
    import exchange_calendars

    if exchange.upper() not in exchange_calendars.get_calendar_names():
        raise InvalidInput("--exchange: give `always`, or a market identifier code such as XNYS, XLON or XTKS")

    def is_open(moment: datetime) -> bool:
        calendar = exchange_calendars.get_calendar(
            exchange.upper(), start=f"{moment.year - 1}-12-01", end=f"{moment.year + 1}-01-31"
        )
        return calendar.is_open_on_minute(moment.replace(second=0, microsecond=0))

    return is_open


@dataclass
class ScheduledFeed:
    feed: Feed
    # Whether a poll is wanted at some moment. The first one is made regardless, to catch up.
    is_open: Callable[[datetime], bool] = lambda moment: True
    # On the monotonic clock.
    due: float = 0.0
    # Since the last poll that succeeded.
    failures: int = 0
    error: FourtellError | None = None

    def poll(self, store: Callable[[IngestRequest], None], stop: threading.Event) -> None:
        """Stores what the feed has. A failure is kept in `error`, and not raised."""
        try:
            if self.due and not self.is_open(datetime.now(UTC)):
                return
            for request in self.feed.poll():
                store(request)
                if stop.is_set():
                    break
            self.failures, self.error = 0, None
        except Exception as error:
            # A library's own message may quote the feed's address, which may hold a secret.
            unexpected = Unavailable(f"{self.feed.name} could not be read ({type(error).__name__})")
            self.failures, self.error = self.failures + 1, error if isinstance(error, FourtellError) else unexpected

    def pause(self, seconds: float) -> float:
        """It doubles with each refusal, which asking again soon would not mend."""
        if isinstance(self.error, Overloaded | SetupError):
            return max(seconds, min(_LONGEST_PAUSE, seconds * 2 ** min(self.failures, 20)))
        return seconds


def poll_for_ever(
    feeds: Sequence[ScheduledFeed], store: Callable[[IngestRequest], None], seconds: float, stop: threading.Event
) -> None:
    """Until `stop` is set, or every feed has been refused for its key or its query."""
    while True:
        scheduled = min(feeds, key=lambda each: each.due)
        if stop.wait(max(0.0, scheduled.due - time.monotonic())):
            return
        failures = scheduled.failures
        scheduled.poll(store, stop)
        pause = scheduled.pause(seconds)
        scheduled.due = time.monotonic() + pause
        if scheduled.error and all(isinstance(each.error, SetupError) for each in feeds):
            raise scheduled.error
        if scheduled.failures > failures:
            _log.warning("%s failed, and is tried again in %.0f s: %s", scheduled.feed.name, pause, scheduled.error)
