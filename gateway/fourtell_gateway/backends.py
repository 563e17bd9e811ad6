"""The gateway's gRPC channels to the services."""

import asyncio
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fourtell.contract import TIMING_KEY, message_class
from fourtell.rpc.channels import open_channel
from fourtell.rpc.statuses import from_status
from fourtell.settings import Settings
from fourtell.signal import installed_signals
from fourtell.telemetry.tracing import outgoing
from fourtell_gateway.routes import all_routes

_HEALTH_SECONDS = 2.0


class Backends:
    def __init__(self, settings: Settings) -> None:
        self._channels = {
            signal_name: open_channel(settings, settings.address_of(signal_name), grpc.aio)
            for signal_name in installed_signals()
        }
        self._calls: dict[tuple[str, str], Any] = {
            (route.signal_name, route.method.name): self._channels[route.signal_name].unary_unary(
                f"/{route.method.containing_service.full_name}/{route.method.name}",
                message_class(route.method.input_type).SerializeToString,
                message_class(route.method.output_type).FromString,
            )
            for route in all_routes()
            if route.signal_name in installed_signals()
        }

    async def call(
        self,
        key: str,
        seconds: float,
        stages: list[str],
        signal_name: str,
        method: str,
        request: Any,
        *more: tuple[str, str],
    ) -> Any:
        """The service's own timings are added to `stages`. `more` is metadata."""
        metadata = (("authorization", f"Bearer {key}"), (TIMING_KEY, ""), *outgoing().items(), *more)
        call = self._calls[signal_name, method](request, metadata=metadata, timeout=seconds)
        try:
            reply = await call
        except grpc.aio.AioRpcError as failure:
            raise from_status(failure, signal_name) from None
        stages.extend((await call.trailing_metadata()).get_all(TIMING_KEY))
        return reply

    async def readiness(self) -> dict[str, bool]:
        answers = await asyncio.gather(*map(_is_serving, self._channels.values()))
        return dict(zip(self._channels, answers, strict=True))

    async def close(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self._channels.values()))


async def _is_serving(channel: grpc.aio.Channel) -> bool:
    try:
        reply = await health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(), timeout=_HEALTH_SECONDS
        )
    except grpc.aio.AioRpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
