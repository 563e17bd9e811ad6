"""Sends payments that arrive together as one batch, since a gRPC call costs more than a card decision."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fourtell.card.v1.card_pb2 import ScoreBatchRequest
from fourtell.contract import ITEM_TRACES_KEY, PARTIAL_BATCH_KEY
from fourtell.errors import from_reason
from fourtell_gateway.backends import Backends

# Enough to make the call cheap, and few enough that the service works on one group while the next is read.
_MOST_IN_GROUP = 16
# Of the event loop, from a request's bytes to its joining a group.
_TURNS_TO_READ = 3


@dataclass
class _Group:
    requests: list[Any] = field(default_factory=list)
    trace_ids: list[str] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    callers_gone: int = 0
    sending: asyncio.Task[Sequence[Any]] = field(init=False)


class PaymentGroups:
    """Coalesces the calls of one key and timeout that have already arrived. It never delays one to fill a group."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._open: dict[tuple[str, int], _Group] = {}

    async def score(self, key: str, seconds: float, stages: list[str], request: Any, trace_id: str) -> Any:
        deadline, alike = time.monotonic() + seconds, (key, math.ceil(seconds * 1000))
        group = self._open.get(alike)
        if group is None or len(group.requests) == _MOST_IN_GROUP:
            group = self._open[alike] = _Group()
            group.sending = asyncio.create_task(self._send(group, alike, deadline))
        position = len(group.requests)
        group.requests.append(request)
        group.trace_ids.append(trace_id)
        try:
            results = await asyncio.shield(group.sending)
        except asyncio.CancelledError:
            group.callers_gone += 1
            if group.callers_gone == len(group.requests):
                self._close(group, alike)
                group.sending.cancel()
            raise
        if position >= len(results):
            # It was alone, or past its key's rate, and then gets its own retry hint.
            return await self._backends.call(key, deadline - time.monotonic(), stages, "card", "Score", request)
        stages += group.stages
        if (result := results[position]).HasField("error"):
            raise from_reason(result.error.reason, result.error.message, result.error.field)
        return result

    def _close(self, group: _Group, alike: tuple[str, int]) -> None:
        if self._open.get(alike) is group:
            del self._open[alike]

    async def _send(self, group: _Group, alike: tuple[str, int], deadline: float) -> Sequence[Any]:
        size = 0
        while size < (size := len(group.requests)) < _MOST_IN_GROUP:
            for _ in range(_TURNS_TO_READ):
                await asyncio.sleep(0)
        self._close(group, alike)
        key, seconds = alike[0], deadline - time.monotonic()
        if len(group.requests) == 1:
            return ()
        batch, traces = ScoreBatchRequest(items=group.requests), (ITEM_TRACES_KEY, "".join(group.trace_ids))
        return (
            await self._backends.call(
                key, seconds, group.stages, "card", "ScoreBatch", batch, traces, (PARTIAL_BATCH_KEY, "")
            )
        ).results
