"""Puts the data plane on gRPC. Handlers are built from the services' descriptors, so no signal writes any.

Every handler is registered as taking a stream, which is the same on the wire. gRPC would otherwise read the whole
request before its key had been checked.
"""

from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from grpc_reflection.v1alpha import reflection

from fourtell.contract import TIMING_KEY
from fourtell.errors import FourtellError, InvalidInput
from fourtell.relay.v1 import relay_pb2
from fourtell.rpc.deadlines import within
from fourtell.rpc.statuses import to_status
from fourtell.serving.data_plane import CallInfo, DataPlane, parse
from fourtell.serving.relay import Relay
from fourtell.telemetry.calls import ObservedCall
from fourtell.telemetry.stages import server_timing

Context = grpc.aio.ServicerContext

_RELAY = relay_pb2.DESCRIPTOR.services_by_name["RelayService"]


def _metadata(context: Context) -> dict[str, Any]:
    return dict(tuple(context.invocation_metadata() or ()))


async def _read_request(context: Context) -> bytes:
    content = await context.read()
    if not isinstance(content, bytes):
        raise InvalidInput("the call has no request")
    return content


class GrpcHandlers:
    def __init__(self, data_plane: DataPlane, timeout_seconds: float) -> None:
        """`timeout_seconds` is for a call that has no deadline of its own."""
        self._data_plane, self._timeout_seconds = data_plane, timeout_seconds

    def for_service(self, service: ServiceDescriptor) -> grpc.GenericRpcHandler:
        handlers = {
            method.name: self._stream(method) if method.client_streaming else self._unary(method)
            for method in service.methods
        }
        return grpc.method_handlers_generic_handler(service.full_name, handlers)

    def for_relay(self, services: list[ServiceDescriptor]) -> grpc.GenericRpcHandler:
        relay = Relay(self._data_plane, services)

        async def handle(_: object, context: Context) -> None:
            authorization = _metadata(context).get("authorization", "")
            try:
                grant = await self._data_plane.authenticator.identify(authorization)
                request = parse(relay_pb2.RelayRequest, await grant.upload(partial(_read_request, context)))
                async with aclosing(relay.answer(request, authorization)) as responses:
                    async for response in responses:
                        await context.write(response.SerializeToString())
            except FourtellError as error:
                # Each relayed call is counted by itself, so the relay is counted only if it fails.
                with ObservedCall(f"{_RELAY.full_name}/Relay") as call:
                    raise
                await context.abort(*to_status(error, call.trace_id))

        handlers: dict[str, grpc.RpcMethodHandler] = {"Relay": grpc.stream_stream_rpc_method_handler(handle)}
        return grpc.method_handlers_generic_handler(_RELAY.full_name, handlers)

    def for_reflection(self, service_names: list[str]) -> Any:
        """gRPC's own reflection, behind the key check like every call but health."""
        authenticator = self._data_plane.authenticator

        class Reflection(reflection.aio.ReflectionServicer):  # type: ignore[misc]
            async def ServerReflectionInfo(self, requests: Any, context: Context) -> AsyncIterator[Message]:
                metadata = _metadata(context)
                with ObservedCall("ServerReflectionInfo", metadata.get("traceparent")) as call:
                    await authenticator.identify(metadata.get("authorization", ""))
                if call.error:
                    await context.abort(*to_status(call.error, call.trace_id))
                async for response in super().ServerReflectionInfo(requests, context):
                    yield response

        return Reflection([*service_names, reflection.SERVICE_NAME])

    def _seconds_left(self, context: Context) -> float:
        seconds = context.time_remaining()
        return self._timeout_seconds if seconds is None else seconds

    def _unary(self, method: MethodDescriptor) -> grpc.RpcMethodHandler:
        endpoint = self._data_plane.endpoint(method)

        async def handle(_: object, context: Context) -> bytes:
            metadata, seconds = _metadata(context), self._seconds_left(context)
            with ObservedCall(endpoint.full_name, metadata.get("traceparent"), seconds) as call:
                info = CallInfo(metadata.get("authorization", ""), call, partial(self._seconds_left, context))
                answering = self._data_plane.call(endpoint, partial(_read_request, context), info)
                # gRPC itself cancels a call at its caller's deadline.
                response = await (within(seconds, answering) if context.time_remaining() is None else answering)
                if TIMING_KEY in metadata:
                    context.set_trailing_metadata(((TIMING_KEY, server_timing(info.timings, call.seconds)),))
            if call.error:
                await context.abort(*to_status(call.error, call.trace_id))
            return response.SerializeToString()

        return grpc.stream_unary_rpc_method_handler(handle)

    def _stream(self, method: MethodDescriptor) -> grpc.RpcMethodHandler:
        endpoint = self._data_plane.endpoint(method)

        async def handle(contents: AsyncIterator[bytes], context: Context) -> None:
            metadata = _metadata(context)
            with ObservedCall(endpoint.full_name, metadata.get("traceparent")) as call:
                info = CallInfo(metadata.get("authorization", ""), call, partial(self._seconds_left, context))
                async for response in self._data_plane.stream(endpoint, contents, info):
                    await context.write(response.SerializeToString())
            if call.error:
                await context.abort(*to_status(call.error, call.trace_id))

        return grpc.stream_stream_rpc_method_handler(handle)
