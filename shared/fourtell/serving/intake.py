"""Shares the interpreter between reading calls and scoring them.

A busy event loop starves the batch thread of the interpreter's lock, so the two do better in turns.
"""

import asyncio
import concurrent.futures
import math
import time
from typing import TypeVar

T = TypeVar("T")

# gRPC takes several turns of the loop to hand over one call.
_QUIET_TURNS = 12
_SHORTEST_TURN_SECONDS, _LONGEST_TURN_SECONDS = 0.01, 0.1
# A refusal costs a third of a card decision, so a flood of them would leave no time for deciding.
_REFUSALS_PER_CALL_SERVED, _FLOOD_SECONDS = 0.2, 1.0


class Intake:
    def __init__(self) -> None:
        self._arrivals = self._refusals = self._calls_served = 0
        self._turn_seconds = 0.0
        self._flooded_until = -math.inf

    def note_call(self, *, refused: bool) -> None:
        self._arrivals += 1
        self._refusals += refused

    def note_batch(self, calls: int, seconds: float) -> None:
        self._calls_served = calls
        # A lone caller has nobody to be batched with.
        self._turn_seconds = min(max(seconds, _SHORTEST_TURN_SECONDS), _LONGEST_TURN_SECONDS) if calls > 1 else 0

    async def take_turn(self) -> None:
        """Before a batch: send the last one's replies, and read calls for as long as more have arrived."""
        quiet, self._refusals = 0, 0
        until = time.monotonic() + self._turn_seconds
        while quiet < _QUIET_TURNS and (now := time.monotonic()) < until:
            if self._refusals > self._calls_served * _REFUSALS_PER_CALL_SERVED:
                self._flooded_until = now + _FLOOD_SECONDS
                return
            before = self._arrivals
            await asyncio.sleep(0)
            quiet = 0 if self._arrivals > before else quiet + 1

    async def wait_for(self, batch: concurrent.futures.Future[T]) -> T:
        """In a flood the loop stands still for the batch. Calls wait in gRPC's own queue, which sheds them cheaply."""
        if time.monotonic() < self._flooded_until:
            concurrent.futures.wait([batch], _LONGEST_TURN_SECONDS)
        return await asyncio.wrap_future(batch)
