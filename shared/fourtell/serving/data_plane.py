"""Answers a call for any transport: authentication, admission, validation, the rate limit, then the servicer."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from opentelemetry import trace

from fourtell.contract import REGISTRY, message_class
from fourtell.core import Caller
from fourtell.db.keys import Keys
from fourtell.errors import InvalidInput, Overloaded
from fourtell.messages import check
from fourtell.registry.servicer import RegistryServicer
from fourtell.scopes import require, scopes_for
from fourtell.serving.auth import Authenticator, Grant
from fourtell.serving.servicer import Servicer
from fourtell.serving.streams import answer_stream
from fourtell.signal import SignalContext
from fourtell.telemetry.stages import working_for

# For the calls that run in threads, which are all but scoring.
_THREADS, _MOST_WAITING_FOR_THREADS = 6, 64


@dataclass(slots=True)
class CallInfo:
    """What a transport knows of a call beside its request."""

    authorization: str
    trace_id: str
    # Gives the seconds until the deadline. A stream asks again for each batch.
    seconds_left: Callable[[], float]
    # For a batch that was made of several callers' items.
    item_trace_ids: Sequence[str] = ()
    # Whether the items of a batch that are past the key's rate are left out, rather than paid off later.
    is_partial: bool = False
    # Milliseconds in each stage, filled in as the call is served.
    timings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Endpoint:
    """A method of a proto service, with what each call to it needs worked out once."""

    name: str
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
        self.authenticator = Authenticator(Keys(context.database), context.signal.burst)
        # Not the loop's own pool, where slow calls would hold up key checks and readiness.
        self._threads, self._waiting_for_threads = ThreadPoolExecutor(_THREADS, "call"), 0

    def endpoint(self, method: MethodDescriptor) -> Endpoint:
        return Endpoint(
            method.name,
            message_class(method.input_type),
            scopes_for(self._signal, method.name),
            of_registry=method.containing_service is REGISTRY,
            has_items="items" in method.input_type.fields_by_name,
        )

    async def call(self, endpoint: Endpoint, content: bytes, info: CallInfo) -> Any:
        """`content` is the serialized request. Gives the response, or raises a `FourtellError`."""
        grant, caller = await self._authorize(endpoint, info)
        if endpoint.name in ("Score", "ScoreBatch"):
            # Before the request is parsed, so that a refusal costs little, and none of the key's rate.
            self._servicer().admit(caller.deadline)
        request: Any = _parse(endpoint.request_type, content)
        if isinstance(request, InvalidInput):
            raise request
        check(request)
        if info.is_partial and endpoint.name == "ScoreBatch":
            del request.items[grant.bucket.affordable(len(request.items)) :]
        grant.bucket.spend(max(1, len(request.items)) if endpoint.has_items else 1)
        method = getattr(self._registry if endpoint.of_registry else self._servicer(), endpoint.name)
        if inspect.iscoroutinefunction(method):
            response = await method(request, caller)
        else:
            response = await self._in_thread(method, request, caller)
        response.trace_id = info.trace_id
        return response

    async def stream(
        self, endpoint: Endpoint, contents: AsyncIterator[bytes], info: CallInfo
    ) -> AsyncIterator[Message]:
        """A response for each serialized request, in order. A key that is over its rate is slowed, not refused."""

        async def answer(requests: list[Any]) -> list[Message]:
            # A stream outlives keys, deadlines and models, so each batch takes them afresh.
            while True:
                grant, caller = await self._authorize(endpoint, info)
                try:
                    grant.bucket.spend(len(requests))
                except Overloaded as refusal:
                    await asyncio.sleep(refusal.retry_seconds)
                else:
                    return await self._servicer().answer_each(requests, caller)

        await self._authorize(endpoint, info)
        requests = (_parse(endpoint.request_type, content) async for content in contents)
        async for response in answer_stream(requests, answer):
            yield response

    async def _authorize(self, endpoint: Endpoint, info: CallInfo) -> tuple[Grant, Caller]:
        grant = await self.authenticator.identify(info.authorization)
        principal, deadline = grant.principal, time.monotonic() + info.seconds_left()
        require(endpoint.scopes, principal.scopes)
        return grant, Caller(
            principal.namespace,
            principal.name,
            principal.key,
            info.trace_id,
            deadline,
            principal.scopes,
            info.timings,
            info.item_trace_ids,
        )

    async def _in_thread(self, method: Callable[[Any, Caller], Message], request: Message, caller: Caller) -> Any:
        def run() -> Message:
            with working_for([trace.get_current_span()], caller.deadline):
                return method(request, caller)

        if self._waiting_for_threads >= _MOST_WAITING_FOR_THREADS:
            raise Overloaded("too many calls of this kind are waiting")
        self._waiting_for_threads += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, run)
        finally:
            self._waiting_for_threads -= 1


def _parse(kind: type[Message], content: bytes) -> Message | InvalidInput:
    try:
        request = kind.FromString(content)
    except DecodeError:
        return InvalidInput(f"the message is not a valid {kind.DESCRIPTOR.full_name}")
    # A newer client's fields are ignored, and must not reach the store unread.
    request.DiscardUnknownFields()
    return request
