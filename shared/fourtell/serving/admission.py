"""Shares the interpreter between reading calls and scoring them.

A busy event loop starves the batch thread of the interpreter's lock, so the two do better in turns.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

# gRPC takes several turns of the loop to hand over one call.
_QUIET_TURNS = 12
_SHORTEST_TURN_SECONDS, _LONGEST_TURN_SECONDS = 0.02, 0.1
# A refusal costs half of a card decision, so a flood of them would leave no time for deciding.
_REFUSALS_PER_CALL_SERVED = 0.2
_PERIOD_SECONDS, _BUSY_SHARE = 0.2, 0.6


class AdmissionControl:
    """A flood is a period in which calls were turned away, and the loop had little time to spare."""

    def __init__(self) -> None:
        self._arrivals = self._turned_away = self._calls_served = 0
        self._turn_seconds = self._held_seconds = 0.0
        self._period, self.is_flooded = self._reading(), False

    def _reading(self) -> tuple[float, float, int]:
        return time.monotonic(), time.thread_time() + self._held_seconds, self._turned_away

    def note_arrival(self) -> None:
        self._arrivals += 1
        if time.monotonic() - self._period[0] > _PERIOD_SECONDS:
            before, self._period = self._period, self._reading()
            seconds, busy, turned_away = (now - then for now, then in zip(self._period, before, strict=True))
            self.is_flooded = turned_away > 0 and busy > seconds * _BUSY_SHARE

    def note_turned_away(self) -> None:
        self._turned_away += 1

    def note_batch(self, calls: int, seconds: float) -> None:
        self._calls_served = calls
        # A lone caller has nobody to be batched with.
        is_alone = calls == 1 and not self.is_flooded
        self._turn_seconds = 0 if is_alone else min(max(seconds, _SHORTEST_TURN_SECONDS), _LONGEST_TURN_SECONDS)

    async def take_turn(self, has_full_batch: Callable[[], bool]) -> None:
        """Before a batch: send the last one's replies, and read calls for as long as more have arrived."""
        quiet, until = 0, time.monotonic() + self._turn_seconds
        most_turned_away = self._turned_away + self._calls_served * _REFUSALS_PER_CALL_SERVED
        while quiet < _QUIET_TURNS and time.monotonic() < until:
            # Without a full batch, refusals mean that calls are stale, and that fresh ones lie behind them.
            if self._turned_away > most_turned_away and has_full_batch():
                return
            before = self._arrivals
            await asyncio.sleep(0)
            quiet = 0 if self._arrivals > before else quiet + 1

    async def wait_for(self, batch: Future[T]) -> T:
        """In a flood the loop stands still for the batch. Calls wait in gRPC's own queue, which sheds them cheaply."""
        if self.is_flooded:
            began = time.monotonic()
            wait([batch], _LONGEST_TURN_SECONDS)
            self._held_seconds += time.monotonic() - began
        return await asyncio.wrap_future(batch)
