"""One HTTP call: read, converted and sent on. The services check keys and requests."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from starlette.responses import Response
from starlette.types import Receive

from fourtell.contract import message_class
from fourtell.errors import InvalidInput, Overloaded
from fourtell.messages import error_message, to_json
from fourtell.rpc.bearer import bearer_key
from fourtell.rpc.deadlines import within
from fourtell.rpc.room import CALL_BYTES, Holding, Room
from fourtell.settings import Settings
from fourtell.telemetry.calls import ObservedCall
from fourtell_gateway import token
from fourtell_gateway.backends import Backends
from fourtell_gateway.bodies import Parsed, body_chunks, parse
from fourtell_gateway.replies import json_reply, problem_reply
from fourtell_gateway.routes import Route
from fourtell_gateway.shedding import Shedder

# A larger body is read only for a valid key, and is parsed in a thread so that small calls do not wait for it.
_SMALL_BODY = 32_768
# Most calls are over before anyone could leave, and watching costs a task.
_WATCH_AFTER_SECONDS = 0.1
_UPLOAD_SECONDS = 30.0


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
        # For each signal, so that one that is stuck cannot take the others' memory.
        self._rooms: defaultdict[str, Room] = defaultdict(Room)
        self._shedders: defaultdict[str, Shedder] = defaultdict(Shedder)

    def _seconds_allowed(self, headers: Mapping[str, str]) -> float:
        if (written := headers.get("x-timeout-ms")) is None:
            return self._timeout_seconds
        if not re.fullmatch(r"[1-9][0-9]{0,6}", written):
            raise InvalidInput("must be a whole number of milliseconds, from 1 to 9999999", field="X-Timeout-Ms")
        return int(written) / 1000

    async def answer(self, route: Route, headers: Mapping[str, str], receive: Receive) -> Response:
        stages: list[str] = []
        shedder = self._shedders[route.path]
        with ObservedCall(f"POST {route.path}", headers.get("traceparent")) as call:
            key, seconds = bearer_key(headers.get("authorization", "")), self._seconds_allowed(headers)
            with shedder.admitting(key, seconds), self._rooms[route.signal_name].holding(key) as holding:
                reading = self._read(route, key, body_chunks(headers, receive), holding)
                parsed = await within(min(seconds, _UPLOAD_SECONDS), reading, "the body had been read")
                with _cancelled_if_caller_leaves(receive):
                    reply = await self._ask(route, parsed, key, call.traceparent, seconds - call.seconds, stages)
            for position, problem in parsed.item_problems.items():
                result: Any = message_class(reply.DESCRIPTOR.fields_by_name["results"].message_type)
                reply.results.insert(position, result(error=error_message(problem)))
            reply.trace_id = call.trace_id
            response = json_reply(to_json(reply))
        response = problem_reply(call.error, call.trace_id) if call.error else response
        if isinstance(call.error, Overloaded) and shedder.is_crowded(key):
            # Or connections would pile up until a turn of the loop took longer than any deadline.
            response.raw_headers.append((b"connection", b"close"))
        stages.append(f"total;dur={call.seconds * 1e3:.2f}")
        response.raw_headers.append((b"server-timing", ", ".join(stages).encode()))
        return response

    async def _read(self, route: Route, key: str, chunks: AsyncIterator[bytes], holding: Holding) -> Parsed:
        """Until its key has been checked, an upload takes no room, so a stalled one can keep nobody out."""
        body, counted = bytearray(), 0
        async for chunk in chunks:
            body += chunk
            if len(body) > _SMALL_BODY:
                if not counted:
                    await self._backends.check_key(key, route.signal_name)
                holding.take(len(body) - counted)
                counted = len(body)
        holding.take(len(body) - counted + CALL_BYTES)
        read = partial(parse, bytes(body), route.method.input_type)
        return await asyncio.to_thread(read) if counted else read()

    async def _ask(
        self, route: Route, parsed: Parsed, key: str, traceparent: str, seconds: float, stages: list[str]
    ) -> Any:
        ask = partial(self._backends.call, key, traceparent)
        if route.signal_name == "token":
            return await token.assess(parsed.message, partial(ask, seconds * token.SHARE_OF_DEADLINE, []))
        if parsed.item_problems and not parsed.message.items:
            # Nothing is left to send, but only a valid key gets an answer.
            await self._backends.check_key(key, route.signal_name)
            return message_class(route.method.output_type)()
        return await ask(seconds, stages, route.signal_name, route.method.name, parsed.message)
