"""Sends payments that arrive together as one batch, since a gRPC call costs more than a card decision."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from fourtell.card.v1.card_pb2 import ScoreBatchRequest
from fourtell.contract import ITEM_TRACES_KEY
from fourtell.errors import from_reason
from fourtell_gateway.backends import Backends

_MOST_IN_GROUP = 64
# Callers go together only if the time that they have left differs by less than this.
_DEADLINE_STEP_SECONDS = 0.01


@dataclass
class _Group:
    requests: list[Any] = field(default_factory=list)
    trace_ids: list[str] = field(default_factory=list)
    answers: list[asyncio.Future[Any]] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    sending: asyncio.Task[None] | None = None


class PaymentGroups:
    """Nobody waits for company: a group is what one turn of the event loop has read under one key."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._open: dict[tuple[str, float], _Group] = {}

    async def score(self, key: str, seconds: float, stages: list[str], request: Any, trace_id: str) -> Any:
        alike = (key, seconds // _DEADLINE_STEP_SECONDS)
        group = self._open.get(alike)
        if group is None or len(group.requests) == _MOST_IN_GROUP:
            group = self._open[alike] = _Group()
            asyncio.get_running_loop().call_soon(self._open.pop, alike, None)
            group.sending = asyncio.create_task(self._send(group, key, seconds))
        group.requests.append(request)
        group.trace_ids.append(trace_id)
        group.answers.append(answer := asyncio.get_running_loop().create_future())
        try:
            return await answer
        finally:
            stages += group.stages
            if group.sending and answer.cancelled() and all(each.done() for each in group.answers):
                group.sending.cancel()

    async def _send(self, group: _Group, key: str, seconds: float) -> None:
        try:
            results = await self._results(group, key, seconds)
        except Exception as error:
            results = [error] * len(group.answers)
        for answer, result in zip(group.answers, results, strict=True):
            if not answer.done():
                answer.set_exception(result) if isinstance(result, Exception) else answer.set_result(result)

    async def _results(self, group: _Group, key: str, seconds: float) -> list[Any]:
        if len(group.requests) == 1:
            return [await self._backends.call(key, seconds, group.stages, "card", "Score", group.requests[0])]
        batch, traces = ScoreBatchRequest(items=group.requests), (ITEM_TRACES_KEY, "".join(group.trace_ids))
        reply = await self._backends.call(key, seconds, group.stages, "card", "ScoreBatch", batch, traces)
        return [
            from_reason(each.error.reason, each.error.message, each.error.field) if each.HasField("error") else each
            for each in reply.results
        ]
