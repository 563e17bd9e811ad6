"""One HTTP call: read, converted and sent on. The services check keys and requests."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from starlette.responses import Response
from starlette.types import Receive

from fourtell.contract import MAX_REQUEST_BYTES, message_class
from fourtell.errors import DeadlineExceeded, InvalidInput, Overloaded
from fourtell.messages import error_message, to_json
from fourtell.registry.v1.registry_pb2 import GetKeyRequest
from fourtell.rpc.bearer import bearer_key
from fourtell.settings import Settings
from fourtell.telemetry.calls import ObservedCall
from fourtell_gateway import token
from fourtell_gateway.backends import Backends
from fourtell_gateway.bodies import parse, read_body
from fourtell_gateway.grouping import PaymentGroups
from fourtell_gateway.replies import json_reply, problem_reply
from fourtell_gateway.routes import Route

# A larger body is parsed in a thread, so that small calls do not wait for it.
_SMALL_BODY = 32_768
# For each signal, so that one that is stuck cannot take the others' room. A call adds a small body's worth.
_BYTES_IN_FLIGHT = 4 * MAX_REQUEST_BYTES
# Most calls are over before anyone could leave, and watching costs a task.
_WATCH_AFTER_SECONDS = 0.1
_UPLOAD_SECONDS = 30.0
_PAYMENTS = "/v1/card/score"


@contextmanager
def _cancelled_if_caller_leaves(receive: Receive) -> Iterator[None]:
    task: Any = asyncio.current_task()
    watchers: list[asyncio.Task[None]] = []

    async def watch() -> None:
        await receive()
        task.cancel()

    timer = task.get_loop().call_later(_WATCH_AFTER_SECONDS, lambda: watchers.append(asyncio.create_task(watch())))
    try:
        yield
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


class Forwarder:
    def __init__(self, settings: Settings, backends: Backends) -> None:
        self._timeout_seconds, self._backends = settings.timeout_seconds, backends
        self._payments = PaymentGroups(backends)
        self._in_flight: Counter[str] = Counter()

    def _seconds_allowed(self, headers: Mapping[str, str]) -> float:
        if (written := headers.get("x-timeout-ms")) is None:
            return self._timeout_seconds
        if not re.fullmatch(r"[1-9][0-9]{0,6}", written):
            raise InvalidInput("must be a whole number of milliseconds, from 1 to 9999999", field="X-Timeout-Ms")
        return int(written) / 1000

    @contextmanager
    def _room(self, signal_name: str) -> Iterator[Callable[[int], None]]:
        """Bytes are counted as they arrive, so a caller cannot hold room by only announcing a body."""
        held = 0

        def take(size: int) -> None:
            nonlocal held
            if self._in_flight[signal_name] + size > _BYTES_IN_FLIGHT:
                raise Overloaded(f"the gateway holds as many {signal_name} calls as it may")
            self._in_flight[signal_name] += size
            held += size

        try:
            yield take
        finally:
            self._in_flight[signal_name] -= held

    async def answer(self, route: Route, headers: Mapping[str, str], receive: Receive) -> Response:
        stages: list[str] = []
        with ObservedCall(f"POST {route.path}", headers) as call:
            key, seconds = bearer_key(headers.get("authorization", "")), self._seconds_allowed(headers)
            with self._room(route.signal_name) as take:
                try:
                    async with asyncio.timeout(min(seconds, _UPLOAD_SECONDS)):
                        body = await read_body(headers, receive, take)
                        take(_SMALL_BODY)
                        read = partial(parse, body, route.method.input_type)
                        parsed = read() if len(body) <= _SMALL_BODY else await asyncio.to_thread(read)
                except TimeoutError:
                    raise DeadlineExceeded("the deadline passed before the body had been read") from None
                with _cancelled_if_caller_leaves(receive):
                    left = seconds - call.seconds
                    # A sampled call goes alone, so that the service's spans are in its trace.
                    if route.path == _PAYMENTS and len(body) <= _SMALL_BODY and not call.is_sampled:
                        reply = await self._payments.score(key, left, stages, parsed.message, call.trace_id)
                    elif parsed.item_problems and not parsed.message.items:
                        # Nothing is left to send, but only a valid key gets an answer.
                        await self._backends.call(key, left, stages, route.signal_name, "GetKey", GetKeyRequest())
                        reply = message_class(route.method.output_type)()
                    else:
                        reply = await self._ask(route, parsed.message, key, left, stages)
            for position, problem in parsed.item_problems.items():
                result: Any = message_class(reply.DESCRIPTOR.fields_by_name["results"].message_type)
                reply.results.insert(position, result(error=error_message(problem)))
            reply.trace_id = call.trace_id
            response = json_reply(to_json(reply))
        response = problem_reply(call.error, call.trace_id) if call.error else response
        if call.error and self._in_flight[route.signal_name] + _SMALL_BODY > _BYTES_IN_FLIGHT:
            # Or connections would pile up until a turn of the loop took longer than any deadline.
            response.raw_headers.append((b"connection", b"close"))
        stages.append(f"total;dur={call.seconds * 1e3:.2f}")
        response.raw_headers.append((b"server-timing", ", ".join(filter(None, stages)).encode()))
        return response

    def _ask(self, route: Route, request: Any, key: str, seconds: float, stages: list[str]) -> Awaitable[Any]:
        if route.signal_name == "token":
            return token.assess(request, partial(self._backends.call, key, seconds * token.SHARE_OF_DEADLINE, []))
        return self._backends.call(key, seconds, stages, route.signal_name, route.method.name, request)
