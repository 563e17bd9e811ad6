"""Sends calls that are ready at the same moment to a service in one gRPC call. None is delayed to fill a relay."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

import grpc

from fourtell.errors import Unavailable
from fourtell.relay.v1.relay_pb2 import Answer, Call, RelayRequest
from fourtell.relay.v1.relay_pb2_grpc import RelayServiceStub
from fourtell.rpc.relaying import MOST_RELAYED_CALLS, error_in
from fourtell.rpc.statuses import from_status

# A relay takes no further call once it is this large, and a larger call goes alone.
_FULL_BYTES = 2**18


@dataclass
class _Relay:
    calls: list[Call] = field(default_factory=list)
    answers: list[asyncio.Future[Answer]] = field(default_factory=list)
    size: int = 0
    sending: asyncio.Task[None] = field(init=False)


class Relays:
    def __init__(self, signal_name: str, channel: grpc.aio.Channel) -> None:
        self._signal_name = signal_name
        self._stub: Any = RelayServiceStub(channel)
        # By key and method: the relay that has not been sent yet.
        self._open: dict[tuple[str, str], _Relay] = {}

    async def call(self, key: str, method: str, call: Call) -> Answer:
        relay, size = self._open.get((key, method)), call.ByteSize()
        if relay is None or len(relay.calls) == MOST_RELAYED_CALLS or relay.size + size > _FULL_BYTES:
            relay = self._open[key, method] = _Relay()
            relay.sending = asyncio.create_task(self._send(relay, key, method))
        relay.calls.append(call)
        relay.answers.append(waiting := asyncio.get_running_loop().create_future())
        relay.size += size
        try:
            answer = await waiting
        except asyncio.CancelledError:
            if all(each.done() for each in relay.answers):
                self._close(relay, key, method)
                relay.sending.cancel()
            raise
        if error := error_in(answer):
            raise error
        return answer

    async def check_key(self, key: str, seconds: float) -> None:
        try:
            await self._start(RelayRequest(), key, seconds).read()
        except grpc.aio.AioRpcError as failure:
            raise from_status(failure, self._signal_name) from None

    def _start(self, request: RelayRequest, key: str, seconds: float) -> Any:
        return self._stub.Relay(request, metadata=(("authorization", f"Bearer {key}"),), timeout=seconds)

    def _close(self, relay: _Relay, key: str, method: str) -> None:
        if self._open.get((key, method)) is relay:
            del self._open[key, method]

    async def _send(self, relay: _Relay, key: str, method: str) -> None:
        self._close(relay, key, method)
        seconds = max(call.timeout_seconds for call in relay.calls)
        error: Exception = Unavailable(f"the {self._signal_name} service gave no answer")
        try:
            async for response in self._start(RelayRequest(method=method, calls=relay.calls), key, seconds):
                for answer in response.answers:
                    if not relay.answers[answer.position].done():
                        relay.answers[answer.position].set_result(answer)
        except grpc.aio.AioRpcError as failure:
            error = from_status(failure, self._signal_name)
        finally:
            for waiting in relay.answers:
                if not waiting.done():
                    waiting.set_exception(error)
