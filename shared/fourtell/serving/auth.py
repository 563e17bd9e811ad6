"""The key check, and each key's rate limit."""

import asyncio
import time
from dataclasses import dataclass

from fourtell.db.keys import Keys, Principal
from fourtell.errors import Overloaded, Unauthenticated
from fourtell.rpc.bearer import bearer_key

# A key is read again in the background after the first, and a revoked one works for at most the second.
_REFRESH_SECONDS, _REMEMBER_SECONDS = 1.0, 2.0
_MOST_LOOK_UPS = 64


@dataclass
class Pass:
    """A key that is in force, with what is left of its allowance in this process."""

    principal: Principal
    read_at: float
    allowance: float = 0.0
    burst: int = 0
    spent_at: float = 0.0

    def _refill(self, rate: float) -> None:
        now = time.monotonic()
        self.allowance, self.spent_at = min(rate, self.allowance + (now - self.spent_at) * rate), now

    def affordable(self, items: int) -> int:
        """How many of them would get through as single calls. At least one, which `spend` may then refuse."""
        if not self.principal.rate:
            return items
        self._refill(self.principal.rate)
        return max(1, min(items, int(self.allowance)))

    def spend(self, items: int) -> None:
        """Up to a second's worth may be saved. A larger batch goes through, and is paid off afterwards."""
        if rate := self.principal.rate:
            self._refill(rate)
            if (lacking := min(rate, 1) - self.allowance - self.burst) > 0:
                raise Overloaded(f"this key may send {rate:g} items a second", retry_seconds=lacking / rate)
            self.allowance -= items


class Access:
    def __init__(self, keys: Keys, burst: int = 0) -> None:
        self._keys, self._burst = keys, burst
        # Only keys that were found are remembered, so strangers cannot grow this.
        self._passes: dict[str, Pass] = {}
        self._look_ups: dict[str, asyncio.Task[Pass | Exception]] = {}

    async def identify(self, authorization: str) -> Pass:
        key = bearer_key(authorization)
        found = self._passes.get(key)
        age = time.monotonic() - found.read_at if found else _REMEMBER_SECONDS
        if age >= _REFRESH_SECONDS and key not in self._look_ups:
            if not found and len(self._look_ups) >= _MOST_LOOK_UPS:
                raise Overloaded("too many new keys are being checked")
            self._look_ups[key] = asyncio.create_task(self._look_up(key))
        if found and age < _REMEMBER_SECONDS:
            return found
        if isinstance(outcome := await asyncio.shield(self._look_ups[key]), Exception):
            raise outcome
        return outcome

    async def _look_up(self, key: str) -> Pass | Exception:
        """Gives its error rather than raising it, since nobody may be waiting."""
        try:
            principal = await asyncio.to_thread(self._keys.find, key)
        except Exception as error:
            return error
        finally:
            del self._look_ups[key]
        if principal is None:
            self._passes.pop(key, None)
            return Unauthenticated("the key is not known, or has been revoked")
        found = self._passes.setdefault(key, Pass(principal, 0.0, principal.rate or 0.0, self._burst))
        found.principal, found.read_at = principal, time.monotonic()
        return found
