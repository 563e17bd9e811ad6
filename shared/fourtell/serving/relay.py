"""Answers the calls that the gateway, or another service, has relayed together."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence

from google.protobuf.descriptor import ServiceDescriptor

from fourtell.errors import InvalidInput
from fourtell.messages import error_message
from fourtell.relay.v1.relay_pb2 import Answer, Call, RelayRequest, RelayResponse
from fourtell.rpc.deadlines import within
from fourtell.rpc.relaying import MOST_RELAYED_CALLS
from fourtell.serving.data_plane import CallInfo, DataPlane, Endpoint
from fourtell.telemetry.calls import ObservedCall
from fourtell.telemetry.stages import server_timing


class Relay:
    def __init__(self, data_plane: DataPlane, services: Sequence[ServiceDescriptor]) -> None:
        self._data_plane = data_plane
        self._endpoints = {
            method.name: data_plane.endpoint(method)
            for service in services
            for method in service.methods
            if not method.client_streaming
        }

    async def answer(self, request: RelayRequest, authorization: str) -> AsyncGenerator[RelayResponse]:
        """Gives each answer as soon as it is ready, so that a slow call holds up no other."""
        if not request.calls:
            return
        if request.method not in self._endpoints or len(request.calls) > MOST_RELAYED_CALLS:
            raise InvalidInput(f"a relay takes up to {MOST_RELAYED_CALLS} calls to one of this service's methods")
        ready: asyncio.Queue[Answer] = asyncio.Queue()

        async def answer_one(position: int, call: Call) -> None:
            ready.put_nowait(await self._answer(self._endpoints[request.method], position, call, authorization))

        tasks = [asyncio.create_task(answer_one(*numbered)) for numbered in enumerate(request.calls)]
        try:
            unanswered = len(tasks)
            while unanswered:
                answers = [await ready.get(), *(ready.get_nowait() for _ in range(ready.qsize()))]
                unanswered -= len(answers)
                yield RelayResponse(answers=answers)
        finally:
            for task in tasks:
                task.cancel()

    async def _answer(self, endpoint: Endpoint, position: int, call: Call, authorization: str) -> Answer:
        async def read() -> bytes:
            return call.request

        deadline = time.monotonic() + call.timeout_seconds
        with ObservedCall(endpoint.full_name, call.traceparent, call.timeout_seconds) as observed:
            info = CallInfo(authorization, observed, lambda: deadline - time.monotonic())
            response = await within(call.timeout_seconds, self._data_plane.call(endpoint, read, info))
        if error := observed.error:
            return Answer(position=position, error=error_message(error), retry_seconds=error.retry_seconds)
        timing = server_timing(info.timings, observed.seconds)
        return Answer(position=position, response=response.SerializeToString(), timing=timing)
