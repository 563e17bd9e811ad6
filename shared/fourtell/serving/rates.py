"""A key's rate limit."""

import time

from fourtell.errors import Overloaded


class TokenBucket:
    """Holds up to a second's worth of items. A larger batch goes through, and later calls wait until it is paid off."""

    def __init__(self, rate: float | None, burst: int = 0) -> None:
        """`rate` is in items a second, and None is no limit. `burst` is how far the balance may go below zero."""
        self._rate, self._burst = rate, burst
        self._tokens, self._filled_at = rate or 0.0, time.monotonic()

    def _refill(self, rate: float) -> None:
        now = time.monotonic()
        self._tokens, self._filled_at = min(rate, self._tokens + (now - self._filled_at) * rate), now

    def spend(self, items: int) -> None:
        if rate := self._rate:
            self._refill(rate)
            if (lacking := min(rate, 1) - self._tokens - self._burst) > 0:
                raise Overloaded(f"this key may send {rate:g} items a second", retry_seconds=lacking / rate)
            self._tokens -= items
