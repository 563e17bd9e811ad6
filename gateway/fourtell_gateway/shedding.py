"""Sheds a key's flood at the gateway, where requests that wait in their sockets cannot be seen or timed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fourtell.errors import Overloaded

# This many calls at once keep a service busy, and do not slow the gateway's loop.
_CROWD = 128
# A call that has taken this share of its time is a sign that later ones will miss their deadlines.
_SLOW = 0.3


@dataclass(slots=True)
class _Calls:
    under_way: int = 0
    was_last_slow: bool = False


class Shedder:
    """For one route. A key may have any number of calls under way, for as long as they are answered in good time."""

    def __init__(self) -> None:
        self._calls: dict[str, _Calls] = {}

    def is_crowded(self, key: str) -> bool:
        return key in self._calls and self._calls[key].under_way >= _CROWD

    @contextmanager
    def admitting(self, key: str, seconds: float) -> Iterator[None]:
        calls, began = self._calls.setdefault(key, _Calls()), time.monotonic()
        if calls.was_last_slow and calls.under_way >= _CROWD:
            raise Overloaded("this key has more calls under way than can be answered in time")
        calls.under_way += 1
        try:
            yield
        finally:
            calls.under_way -= 1
            calls.was_last_slow = time.monotonic() - began > _SLOW * seconds
            if not calls.under_way:
                del self._calls[key]
