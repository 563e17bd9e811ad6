"""Checks API keys against the store, and caches the valid ones briefly."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from fourtell.db.keys import Keys, Principal
from fourtell.errors import Overloaded, Unauthenticated
from fourtell.rpc.bearer import bearer_key
from fourtell.serving.rates import TokenBucket

# A key is read again in the background after a second, so a revoked one works for two at most.
_REFRESH_SECONDS, _REMEMBER_SECONDS = 1.0, 2.0
_MOST_LOOK_UPS = 64
# How many of a key's requests are read at once, and how many of its calls run in threads.
_UPLOADS_PER_KEY, THREADS_PER_KEY = 16, 4


@dataclass
class Grant:
    """A valid key, with its limits in this process."""

    principal: Principal
    bucket: TokenBucket
    read_at: float
    uploads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_UPLOADS_PER_KEY))
    threads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(THREADS_PER_KEY))

    async def upload(self, read: Callable[[], Awaitable[bytes]]) -> bytes:
        """Reads only a few of a key's requests at once, since their size is not known beforehand."""
        async with self.uploads:
            return await read()


class Authenticator:
    def __init__(self, keys: Keys, burst: int = 0) -> None:
        self._keys, self._burst = keys, burst
        # Only keys that were found are remembered, so that invalid ones cannot grow this.
        self._grants: dict[str, Grant] = {}
        self._look_ups: dict[str, asyncio.Task[Grant | Exception]] = {}

    async def identify(self, authorization: str) -> Grant:
        key = bearer_key(authorization)
        found = self._grants.get(key)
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

    async def _look_up(self, key: str) -> Grant | Exception:
        """Returns its error rather than raising it, since a background refresh has nobody to catch it."""
        try:
            principal = await asyncio.to_thread(self._keys.find, key)
        except Exception as error:
            return error
        finally:
            del self._look_ups[key]
        if principal is None:
            self._grants.pop(key, None)
            return Unauthenticated("the key is not known, or has been revoked")
        found = self._grants.setdefault(key, Grant(principal, TokenBucket(principal.rate, self._burst), 0.0))
        found.principal, found.read_at = principal, time.monotonic()
        return found
