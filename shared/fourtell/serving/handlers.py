"""Joins a servicer to gRPC: the trace, the key check, the deadline, validation and error mapping."""

import asyncio
import inspect
import re
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from grpc_reflection.v1alpha import reflection
from opentelemetry import trace

from fourtell.contract import ITEM_TRACES_KEY, TIMING_KEY, message_class
from fourtell.core import Caller
from fourtell.errors import DeadlineExceeded, FourtellError, InvalidInput, Overloaded
from fourtell.messages import check
from fourtell.rpc.statuses import to_status
from fourtell.scopes import require, scope_for
from fourtell.serving.auth import Access, Pass
from fourtell.serving.servicer import Servicer
from fourtell.serving.streams import answer_stream
from fourtell.telemetry.calls import ObservedCall
from fourtell.telemetry.stages import working_for

Context = grpc.aio.ServicerContext
# Of the calls that run in threads, which are all but scoring.
_MOST_IN_THREADS = 64
_NO_TIMER = nullcontext()
_TRACE_ID = re.compile("[0-9a-f]{32}")


def _headers(context: Context) -> dict[str, Any]:
    return dict(tuple(context.invocation_metadata() or ()))


def _parse(kind: type[Message], data: bytes) -> Message | InvalidInput:
    try:
        return kind.FromString(data)
    except DecodeError:
        return InvalidInput(f"the message is not a valid {kind.DESCRIPTOR.full_name}")


def _caller(granted: Pass, trace_id: str, seconds: float, item_traces: str = "") -> Caller:
    principal, deadline = granted.principal, time.monotonic() + seconds
    item_ids = _TRACE_ID.findall(item_traces) if item_traces else ()
    return Caller(
        principal.namespace, principal.name, principal.key, trace_id, deadline, principal.scopes, {}, item_ids
    )


class Handlers:
    def __init__(self, domain: str, access: Access, timeout_seconds: float) -> None:
        self._domain, self._access, self._timeout_seconds = domain, access, timeout_seconds
        # Not the loop's own pool, where slow calls would hold up key checks and readiness.
        self._threads, self._in_threads = ThreadPoolExecutor(6, "call"), 0

    def for_service(self, service: ServiceDescriptor, servicer: Callable[[], Any]) -> grpc.GenericRpcHandler:
        """`servicer` gives the one that is current, which changes with the model."""
        handlers = {
            method.name: (self._stream if method.client_streaming else self._unary)(method, servicer)
            for method in service.methods
        }
        return grpc.method_handlers_generic_handler(service.full_name, handlers)

    def for_reflection(self, service_names: list[str]) -> Any:
        """gRPC's own reflection, behind the key check like every call but health."""
        access = self._access

        class Reflection(reflection.aio.ReflectionServicer):  # type: ignore[misc]
            async def ServerReflectionInfo(self, requests: Any, context: Context) -> AsyncIterator[Message]:
                with ObservedCall("ServerReflectionInfo", headers := _headers(context)) as call:
                    await access.identify(headers.get("authorization", ""))
                if call.error:
                    await context.abort(*to_status(call.error, call.trace_id))
                async for response in super().ServerReflectionInfo(requests, context):
                    yield response

        return Reflection([*service_names, reflection.SERVICE_NAME])

    async def _admit(self, headers: dict[str, Any], scope: str) -> Pass:
        granted = await self._access.identify(headers.get("authorization", ""))
        require(scope, granted.principal.scopes)
        return granted

    def _seconds_allowed(self, context: Context) -> float:
        seconds = context.time_remaining()
        return self._timeout_seconds if seconds is None else seconds

    async def _in_thread(self, method: Any, request: Message, caller: Caller) -> Any:
        def run() -> Message:
            with working_for([trace.get_current_span()], caller.deadline):
                return method(request, caller)

        if self._in_threads >= _MOST_IN_THREADS:
            raise Overloaded("too many calls of this kind are waiting")
        self._in_threads += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, run)
        finally:
            self._in_threads -= 1

    def _unary(self, method: MethodDescriptor, servicer: Callable[[], Any]) -> grpc.RpcMethodHandler:
        name, kind = f"{method.containing_service.full_name}/{method.name}", message_class(method.input_type)
        own_name, scope, has_items = (
            method.name,
            scope_for(self._domain, method.name),
            "items" in method.input_type.fields_by_name,
        )
        is_async = inspect.iscoroutinefunction(getattr(servicer(), own_name))
        is_queued = own_name in ("Score", "ScoreBatch")

        async def handle(data: bytes, context: Context) -> bytes:
            seconds = self._seconds_allowed(context)
            with ObservedCall(name, headers := _headers(context), seconds) as call:
                try:
                    # gRPC itself cancels a call at its caller's deadline.
                    async with asyncio.timeout(seconds) if context.time_remaining() is None else _NO_TIMER:
                        granted = await self._admit(headers, scope)
                        caller = _caller(granted, call.trace_id, seconds, headers.get(ITEM_TRACES_KEY, ""))
                        if is_queued:
                            # Before the request is read, so that a refusal costs little, and none of the key's rate.
                            servicer().admit(caller.deadline)
                        request: Any = _parse(kind, data)
                        if isinstance(request, FourtellError):
                            raise request
                        check(request)
                        if own_name == "ScoreBatch" and caller.item_trace_ids:
                            del request.items[granted.affordable(len(request.items)) :]
                        granted.spend(max(1, len(request.items)) if has_items else 1)
                        answer = getattr(servicer(), own_name)
                        response = await (
                            answer(request, caller) if is_async else self._in_thread(answer, request, caller)
                        )
                except TimeoutError:
                    raise DeadlineExceeded("the deadline passed before the answer was ready") from None
                response.trace_id = call.trace_id
                if TIMING_KEY in headers:
                    stages = ", ".join(f"{stage};dur={spent:.2f}" for stage, spent in caller.timings.items())
                    context.set_trailing_metadata(((TIMING_KEY, stages),))
            if call.error:
                # gRPC keeps this frame, through the exception that `abort` raises.
                data, request = b"", None
                await context.abort(*to_status(call.error, call.trace_id))
            return response.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)

    def _stream(self, method: MethodDescriptor, servicer: Callable[[], Servicer]) -> grpc.RpcMethodHandler:
        name, kind = f"{method.containing_service.full_name}/{method.name}", message_class(method.input_type)
        scope = scope_for(self._domain, method.name)

        async def handle(messages: AsyncIterator[bytes], context: Context) -> None:
            with ObservedCall(name, headers := _headers(context)) as call:

                async def answer(requests: list[Any]) -> list[Message]:
                    """A stream outlives keys, deadlines and models, so each batch takes them afresh."""
                    while True:
                        granted = await self._admit(headers, scope)
                        try:
                            granted.spend(len(requests))
                            break
                        except Overloaded as refusal:
                            await asyncio.sleep(refusal.retry_seconds)
                    return await servicer().answer_each(
                        requests, _caller(granted, call.trace_id, self._seconds_allowed(context))
                    )

                await self._admit(headers, scope)
                async for response in answer_stream((_parse(kind, data) async for data in messages), answer):
                    await context.write(response.SerializeToString())
            if call.error:
                await context.abort(*to_status(call.error, call.trace_id))

        return grpc.stream_stream_rpc_method_handler(handle)
