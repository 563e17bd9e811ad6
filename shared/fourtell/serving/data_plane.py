"""Answers a call for any transport: authentication, memory, the rate limit, validation, then the servicer."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message

from fourtell.contract import REGISTRY, message_class
from fourtell.core import Caller
from fourtell.db.keys import Keys
from fourtell.errors import InvalidInput, Overloaded
from fourtell.registry.servicer import RegistryServicer
from fourtell.rpc.room import CALL_BYTES, Room
from fourtell.scopes import require, scopes_for
from fourtell.serving.auth import THREADS_PER_KEY, Authenticator, Grant
from fourtell.serving.servicer import Servicer
from fourtell.serving.streams import answer_stream
from fourtell.signal import SignalContext
from fourtell.telemetry.calls import ObservedCall
from fourtell.telemetry.stages import timings, working_for
from fourtell.validation import check

# A larger request is checked in a thread, so that other calls do not wait for it.
_LARGE_REQUEST_BYTES = 32_768


@dataclass(slots=True)
class CallInfo:
    """What a transport knows of a call beside its request."""

    authorization: str
    observed: ObservedCall
    # Gives the seconds until the deadline. A stream asks again for each batch.
    seconds_left: Callable[[], float]
    # Milliseconds in each stage, filled in as the call is served.
    timings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Endpoint:
    """A method of a proto service, with what each call to it needs worked out once."""

    name: str
    # As in gRPC's paths, and in metrics.
    full_name: str
    request_type: type[Message]
    scopes: Sequence[str]
    # Whether the registry answers it, rather than the signal's servicer.
    of_registry: bool
    # Whether it is charged for each of its `items`.
    has_items: bool


class DataPlane:
    def __init__(self, context: SignalContext, servicer: Callable[[], Servicer], registry: RegistryServicer) -> None:
        """`servicer` gives the current one, which changes with the model."""
        self._signal, self._servicer, self._registry = context.signal, servicer, registry
        self.authenticator, self._room = Authenticator(Keys(context.database), context.signal.burst), Room()
        # Not the loop's own pool, where slow calls would hold up key checks and readiness.
        self._threads = ThreadPoolExecutor(2 * THREADS_PER_KEY, "call")

    def endpoint(self, method: MethodDescriptor) -> Endpoint:
        return Endpoint(
            method.name,
            f"{method.containing_service.full_name}/{method.name}",
            message_class(method.input_type),
            scopes_for(self._signal, method.name),
            of_registry=method.containing_service is REGISTRY,
            has_items="items" in method.input_type.fields_by_name,
        )

    async def call(self, endpoint: Endpoint, read: Callable[[], Awaitable[bytes]], info: CallInfo) -> Any:
        """`read` gives the serialized request. Gives the response, or raises a `FourtellError`."""
        grant, caller = await self._authorize(endpoint, info)
        if endpoint.name == "Score":
            self._servicer().scheduler.queue.admit(caller.key, time.monotonic(), caller.deadline)
        content = await grant.upload(read)
        with self._room.holding(caller.key) as holding:
            holding.take(len(content) + CALL_BYTES)
            request = parse(endpoint.request_type, content)
            # What is to be scored is checked by a worker, like the items of a batch.
            if endpoint.name != "Score":
                await self._check(grant, request, len(content))
            grant.bucket.spend(max(1, len(request.items)) if endpoint.has_items else 1)
            method = getattr(self._registry if endpoint.of_registry else self._servicer(), endpoint.name)
            if inspect.iscoroutinefunction(method):
                response = await method(request, caller)
            else:
                response = await self._in_thread(grant, _timed, method, request, caller)
        response.trace_id = caller.trace_id
        return response

    async def stream(
        self, endpoint: Endpoint, contents: AsyncIterator[bytes], info: CallInfo
    ) -> AsyncIterator[Message]:
        """A response for each serialized request, in order. A key that is over its share is slowed, not refused."""

        async def answer(arrived: list[bytes]) -> list[Message]:
            with self._room.holding(key) as holding:
                holding.take(sum(map(len, arrived)))
                requests = [_request_or_error(endpoint.request_type, content) for content in arrived]
                # A stream outlives keys, deadlines and models, so each attempt takes them afresh.
                while True:
                    grant, caller = await self._authorize(endpoint, info)
                    try:
                        grant.bucket.spend(len(requests))
                        return await self._servicer().answer_each(requests, caller)
                    except Overloaded as refusal:
                        await asyncio.sleep(refusal.retry_seconds)

        key = (await self._authorize(endpoint, info))[1].key
        async for response in answer_stream(contents, answer):
            yield response

    async def _authorize(self, endpoint: Endpoint, info: CallInfo) -> tuple[Grant, Caller]:
        grant = await self.authenticator.identify(info.authorization)
        principal, deadline = grant.principal, time.monotonic() + info.seconds_left()
        require(endpoint.scopes, principal.scopes)
        return grant, Caller(
            principal.namespace,
            principal.name,
            principal.key,
            info.observed.trace_id,
            deadline,
            principal.scopes,
            info.timings,
            info.observed.traceparent,
        )

    async def _check(self, grant: Grant, request: Message, size: int) -> None:
        if size > _LARGE_REQUEST_BYTES:
            await self._in_thread(grant, check, request)
        else:
            check(request)

    async def _in_thread(self, grant: Grant, function: Callable[..., Any], *arguments: Any) -> Any:
        await grant.threads.acquire()
        running = asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, function, *arguments)
        # The thread runs on if its caller leaves, and counts against the key until it ends.
        running.add_done_callback(lambda _: grant.threads.release())
        return await asyncio.shield(running)


def _timed(method: Callable[[Any, Caller], Message], request: Message, caller: Caller) -> Message:
    with working_for([caller.traceparent], caller.deadline):
        response = method(request, caller)
        caller.timings.update(timings())
    return response


def _request_or_error(kind: type[Message], content: bytes) -> Message | InvalidInput:
    try:
        return parse(kind, content)
    except InvalidInput as error:
        return error


def parse(kind: type[Message], content: bytes) -> Any:
    try:
        request = kind.FromString(content)
    except DecodeError:
        raise InvalidInput(f"the message is not a valid {kind.DESCRIPTOR.full_name}") from None
    # A newer client's fields are ignored, and must not reach the store unread.
    request.DiscardUnknownFields()
    return request
