"""The gateway's gRPC channels to the services."""

import asyncio
import time
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fourtell.contract import message_class
from fourtell.errors import DeadlineExceeded, Unavailable
from fourtell.relay.v1.relay_pb2 import Answer, Call
from fourtell.rpc.channels import open_channel
from fourtell.rpc.deadlines import within
from fourtell.settings import Settings
from fourtell.signal import installed_signals
from fourtell_gateway.relays import Relays
from fourtell_gateway.routes import all_routes

_HEALTH_SECONDS, _KEY_CHECK_SECONDS = 2.0, 10.0


class Backends:
    def __init__(self, settings: Settings) -> None:
        self._channels = {
            signal_name: open_channel(settings, settings.address_of(signal_name), grpc.aio)
            for signal_name in installed_signals()
        }
        self._relays = {signal_name: Relays(signal_name, channel) for signal_name, channel in self._channels.items()}
        self._response_types = {
            (route.signal_name, route.method.name): message_class(route.method.output_type) for route in all_routes()
        }

    async def call(
        self, key: str, traceparent: str, seconds: float, stages: list[str], signal_name: str, method: str, request: Any
    ) -> Any:
        """The service's own timings are added to `stages`."""
        deadline, content = time.monotonic() + seconds, request.SerializeToString()

        async def attempt() -> Answer:
            left = deadline - time.monotonic()
            call = Call(request=content, traceparent=traceparent, timeout_seconds=left)
            return await within(left, self._relays[signal_name].call(key, method, call), f"{signal_name} had answered")

        try:
            answer = await attempt()
        except Unavailable:
            if not _is_repeatable(signal_name, method, request):
                raise
            answer = await attempt()
        stages.append(answer.timing)
        return self._response_types[signal_name, method].FromString(answer.response)

    async def check_key(self, key: str, signal_name: str) -> None:
        """Asks that service. For a route that is of no one service, asks the first that answers."""
        *others, last = [self._relays[signal_name]] if signal_name in self._relays else self._relays.values()
        for relays in others:
            try:
                return await relays.check_key(key, _HEALTH_SECONDS)
            except (Unavailable, DeadlineExceeded):
                continue
        return await last.check_key(key, _KEY_CHECK_SECONDS)

    async def readiness(self) -> dict[str, bool]:
        answers = await asyncio.gather(*map(_is_serving, self._channels.values()))
        return dict(zip(self._channels, answers, strict=True))

    async def close(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self._channels.values()))


def _is_repeatable(signal_name: str, method: str, request: Any) -> bool:
    if method not in ("Score", "ScoreBatch"):
        return False
    return all(map(installed_signals()[signal_name].is_repeatable, [request] if method == "Score" else request.items))


async def _is_serving(channel: grpc.aio.Channel) -> bool:
    try:
        reply = await health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(), timeout=_HEALTH_SECONDS
        )
    except grpc.aio.AioRpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
