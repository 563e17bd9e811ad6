"""The gRPC transport: reads a call's metadata and deadline, asks the data plane, and sends errors as statuses."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from grpc_reflection.v1alpha import reflection

from fourtell.contract import ITEM_TRACES_KEY, PARTIAL_BATCH_KEY, TIMING_KEY
from fourtell.errors import DeadlineExceeded
from fourtell.rpc.statuses import to_status
from fourtell.serving.data_plane import CallInfo, DataPlane
from fourtell.telemetry.calls import ObservedCall

Context = grpc.aio.ServicerContext

_NO_TIMER = nullcontext()
_TRACE_ID = re.compile("[0-9a-f]{32}")


def _metadata(context: Context) -> dict[str, Any]:
    return dict(tuple(context.invocation_metadata() or ()))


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

    def for_reflection(self, service_names: list[str]) -> Any:
        """gRPC's own reflection, behind the key check like every call but health."""
        authenticator = self._data_plane.authenticator

        class Reflection(reflection.aio.ReflectionServicer):  # type: ignore[misc]
            async def ServerReflectionInfo(self, requests: Any, context: Context) -> AsyncIterator[Message]:
                with ObservedCall("ServerReflectionInfo", metadata := _metadata(context)) as call:
                    await authenticator.identify(metadata.get("authorization", ""))
                if call.error:
                    await context.abort(*to_status(call.error, call.trace_id))
                async for response in super().ServerReflectionInfo(requests, context):
                    yield response

        return Reflection([*service_names, reflection.SERVICE_NAME])

    def _seconds_left(self, context: Context) -> float:
        seconds = context.time_remaining()
        return self._timeout_seconds if seconds is None else seconds

    def _info(self, context: Context, metadata: dict[str, Any], trace_id: str) -> CallInfo:
        return CallInfo(
            metadata.get("authorization", ""),
            trace_id,
            partial(self._seconds_left, context),
            _TRACE_ID.findall(metadata.get(ITEM_TRACES_KEY, "")),
            PARTIAL_BATCH_KEY in metadata,
        )

    def _unary(self, method: MethodDescriptor) -> grpc.RpcMethodHandler:
        name, endpoint = f"{method.containing_service.full_name}/{method.name}", self._data_plane.endpoint(method)

        async def handle(content: bytes, context: Context) -> bytes:
            metadata, seconds = _metadata(context), self._seconds_left(context)
            with ObservedCall(name, metadata, seconds) as call:
                info = self._info(context, metadata, call.trace_id)
                try:
                    # gRPC itself cancels a call at its caller's deadline.
                    async with asyncio.timeout(seconds) if context.time_remaining() is None else _NO_TIMER:
                        response = await self._data_plane.call(endpoint, content, info)
                except TimeoutError:
                    raise DeadlineExceeded("the deadline passed before the answer was ready") from None
                if TIMING_KEY in metadata:
                    stages = ", ".join(f"{stage};dur={spent:.2f}" for stage, spent in info.timings.items())
                    context.set_trailing_metadata(((TIMING_KEY, stages),))
            if call.error:
                # gRPC keeps this frame, through the exception that `abort` raises.
                del content
                await context.abort(*to_status(call.error, call.trace_id))
            return response.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)

    def _stream(self, method: MethodDescriptor) -> grpc.RpcMethodHandler:
        name, endpoint = f"{method.containing_service.full_name}/{method.name}", self._data_plane.endpoint(method)

        async def handle(contents: AsyncIterator[bytes], context: Context) -> None:
            with ObservedCall(name, metadata := _metadata(context)) as call:
                info = self._info(context, metadata, call.trace_id)
                async for response in self._data_plane.stream(endpoint, contents, info):
                    await context.write(response.SerializeToString())
            if call.error:
                await context.abort(*to_status(call.error, call.trace_id))

        return grpc.stream_stream_rpc_method_handler(handle)
