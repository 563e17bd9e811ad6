"""Polls feeds, each at its own pace, and outlasts their failures."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from fourtell.errors import FourtellError, InvalidInput, Overloaded, SetupError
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
class Polled:
    feed: Feed
    # Whether a poll is wanted at some moment. The first one is made regardless, to catch up.
    is_open: Callable[[datetime], bool] = lambda moment: True
    due: float = 0.0
    failures: int = 0


def poll_for_ever(
    feeds: Sequence[Polled], store: Callable[[IngestRequest], None], seconds: float, stop: threading.Event
) -> None:
    while not stop.wait(max(0.0, (polled := min(feeds, key=lambda each: each.due)).due - time.monotonic())):
        pause = seconds
        if not polled.due or polled.is_open(datetime.now(UTC)):
            try:
                for request in polled.feed.poll():
                    store(request)
                    if stop.is_set():
                        return
                polled.failures = 0
            except SetupError:
                raise
            except FourtellError as error:
                polled.failures += 1
                if isinstance(error, Overloaded):
                    pause = max(seconds, min(_LONGEST_PAUSE, seconds * 2 ** min(polled.failures, 20)))
                _log.warning("%s failed, and is tried again in %.0f s: %s", polled.feed.name, pause, error)
        polled.due = time.monotonic() + pause
