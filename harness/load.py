"""A load generator that costs a few microseconds a call: bytes that were made beforehand, on bare sockets."""

import asyncio
import struct
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from harness.processes import KEY

# Told whether the call was answered, and with what.
Done = Callable[[bool, bytes], None]
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW = 0, 1, 3, 4, 6, 7, 8
_LARGEST_FRAME, _WIDE_WINDOW = 16_384, 2**30
# For the last replies. Without it, a lost connection would be waited on for ever.
_PATIENCE_SECONDS = 40
# With so many connections still being made, a call fails unsent, or the generator would be the first to choke.
_MOST_CONNECTING = 512


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


class Grpc(asyncio.Protocol):
    """Just enough HTTP/2 for unary calls on one connection. A call that gets a message back has succeeded."""

    def __init__(self, port: int, method: str, timeout_ms: int = 30_000) -> None:
        headers = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "bench", "te": "trailers"}
        headers |= {
            "content-type": "application/grpc",
            "grpc-timeout": f"{timeout_ms}m",
            "authorization": f"Bearer {KEY}",
        }
        self._headers = b"".join(
            bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode()
            for name, value in headers.items()
        )
        self._port, self._stream, self._received, self._window = port, -1, bytearray(), 65_535
        self._calls: dict[int, tuple[Done, bytearray]] = {}
        self._held: deque[tuple[int, bytes]] = deque()

    async def open(self) -> None:
        await asyncio.get_running_loop().create_connection(lambda: self, "127.0.0.1", self._port)

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        settings = _frame(_SETTINGS, 0, 0, struct.pack(">HI", 4, _WIDE_WINDOW))
        self._transport.write(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings + _frame(_WINDOW, 0, 0, struct.pack(">I", _WIDE_WINDOW))
        )

    def close(self) -> None:
        self._transport.close()

    def send(self, body: bytes, done: Done) -> None:
        self._stream += 2
        self._calls[self._stream] = (done, bytearray())
        message, frames = struct.pack(">BI", 0, len(body)) + body, _frame(_HEADERS, 4, self._stream, self._headers)
        for start in range(0, len(message), _LARGEST_FRAME):
            frames += _frame(
                _DATA, start + _LARGEST_FRAME >= len(message), self._stream, message[start : start + _LARGEST_FRAME]
            )
        self._held.append((len(message), frames))
        self._flush()

    def _flush(self) -> None:
        while self._held and self._held[0][0] <= self._window:
            size, frames = self._held.popleft()
            self._window -= size
            self._transport.write(frames)

    def data_received(self, data: bytes) -> None:
        self._received += data
        while len(self._received) >= 9:
            head, flags, stream = struct.unpack_from(">IBI", self._received)
            if len(self._received) < (end := 9 + (head >> 8)):
                return
            kind, payload = head & 255, bytes(self._received[9:end])
            del self._received[:end]
            if kind == _DATA:
                self._on_data(stream, payload)
            elif (kind == _RESET or (kind == _HEADERS and flags & 1)) and stream in self._calls:
                done, reply = self._calls.pop(stream)
                done(bool(reply), bytes(reply[5:]))
            elif kind in (_SETTINGS, _PING) and not flags & 1:
                self._transport.write(_frame(kind, 1, 0, payload if kind == _PING else b""))
            elif kind == _GO_AWAY:
                raise ConnectionError(f"the server is closing the connection: {payload[8:]!r}")
            elif kind == _WINDOW:
                self._on_window(stream, int.from_bytes(payload))

    def _on_data(self, stream: int, payload: bytes) -> None:
        self._calls[stream][1].extend(payload)

    def _on_window(self, stream: int, size: int) -> None:
        if not stream:
            self._window += size
            self._flush()


class GrpcStream(Grpc):
    """Sends every body as a message of one stream."""

    async def open(self) -> None:
        await super().open()
        self._transport.write(_frame(_HEADERS, 4, 1, self._headers))
        self._waiting: deque[Done] = deque()
        self._replies, self._windows = bytearray(), [self._window, self._window]

    def send(self, body: bytes, done: Done) -> None:
        self._waiting.append(done)
        self._held.append((5 + len(body), _frame(_DATA, 0, 1, struct.pack(">BI", 0, len(body)) + body)))
        self._flush()

    def _flush(self) -> None:
        while self._held and self._held[0][0] <= min(self._windows):
            size, frame = self._held.popleft()
            self._windows = [window - size for window in self._windows]
            self._transport.write(frame)

    def _on_data(self, stream: int, payload: bytes) -> None:
        self._replies += payload
        while len(self._replies) >= (end := 5 + int.from_bytes(self._replies[1:5])):
            reply = bytes(self._replies[5:end])
            del self._replies[:end]
            self._waiting.popleft()(True, reply)

    def _on_window(self, stream: int, size: int) -> None:
        """The connection is stream 0."""
        self._windows[stream] += size
        self._flush()


class _HttpConnection(asyncio.Protocol):
    def __init__(self, idle: list["_HttpConnection"]) -> None:
        self._idle, self._received = idle, b""
        self.done: Done | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        if ended and len(body) >= int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
            done, self.done, self._received = self.done, None, b""
            if b"connection: close" not in head:
                self._idle.append(self)
            done(head[9:12] == b"200", body)

    def connection_lost(self, _: Exception | None) -> None:
        if self in self._idle:
            self._idle.remove(self)
        if self.done:
            self.done(False, b"")


class Http:
    """HTTP/1.1, with as many connections as there are calls in flight. A lost connection gives an empty reply."""

    def __init__(self, port: int, path: str, timeout_ms: int = 30_000) -> None:
        head = (
            f"POST {path} HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\nauthorization: Bearer {KEY}\r\n"
        )
        self._port, self._head = port, f"{head}x-timeout-ms: {timeout_ms}\r\ncontent-length: ".encode()
        self._idle: list[_HttpConnection] = []
        self._connecting: set[asyncio.Task] = set()

    async def open(self) -> None:
        return

    def close(self) -> None:
        for connection in self._idle:
            connection.transport.close()

    def send(self, body: bytes, done: Done) -> None:
        if self._idle:
            connection = self._idle.pop()
            connection.done = done
            connection.transport.write(b"%b%d\r\n\r\n%b" % (self._head, len(body), body))
        elif len(self._connecting) >= _MOST_CONNECTING:
            done(False, b"")
        else:
            self._connecting.add(task := asyncio.create_task(self._connect_and_send(body, done)))
            task.add_done_callback(self._connecting.discard)

    async def _connect_and_send(self, body: bytes, done: Done) -> None:
        try:
            _, connection = await asyncio.get_running_loop().create_connection(
                lambda: _HttpConnection(self._idle), "127.0.0.1", self._port
            )
        except OSError:
            done(False, b"")
        else:
            self._idle.append(connection)
            self.send(body, done)


@dataclass
class Run:
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    # When each of those was answered.
    times: list[float] = field(default_factory=list)
    failed: int = 0
    last_reply: bytes = b""

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile: float) -> float:
        return float(np.percentile(self.latencies, percentile) * 1e3)

    def note(self, since: float, answered: bool, reply: bytes) -> None:
        if answered:
            self.times.append(time.perf_counter())
            self.latencies.append(self.times[-1] - since)
            self.last_reply = reply
        else:
            self.failed += 1


async def closed_loop(target: Grpc | Http, bodies: Iterator[bytes], callers: int, seconds: float) -> Run:
    """Each caller sends its next call as soon as its last is answered, until time or bodies run out."""
    await target.open()
    run, began, finished = Run(), time.perf_counter(), asyncio.Semaphore(0)

    def call() -> None:
        if (sent := time.perf_counter()) - began > seconds or (body := next(bodies, None)) is None:
            finished.release()
        else:
            target.send(body, lambda answered, reply: (run.note(sent, answered, reply), call()))

    for _ in range(callers):
        call()
    async with asyncio.timeout(seconds + _PATIENCE_SECONDS):
        for _ in range(callers):
            await finished.acquire()
    run.seconds = time.perf_counter() - began
    target.close()
    return run


async def fixed_rate(target: Grpc | Http, bodies: Iterator[bytes], rate: float, seconds: float) -> Run:
    """Calls leave on a timetable, however many are unanswered, so a stall delays every call that it would delay."""
    await target.open()
    run, began, count = Run(seconds), time.perf_counter(), round(rate * seconds)
    for number in range(count):
        if (early := began + number / rate - time.perf_counter()) > 0:
            await asyncio.sleep(max(early, 0.001))
        elif number % 64 == 0:
            # Replies are still read when the timetable is ahead.
            await asyncio.sleep(0)
        # The timer is up to a millisecond late, which is not the server's doing. More than that is a stall.
        since = min(time.perf_counter(), began + number / rate + 0.002)
        target.send(next(bodies), lambda answered, reply, since=since: run.note(since, answered, reply))
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while len(run.latencies) + run.failed < count:
            await asyncio.sleep(0.01)
    target.close()
    return run
