"""A stream of requests, answered in order. Whatever has arrived is scored together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from google.protobuf.message import Message

# Reading stops once this much is waiting, and the transport's flow control then holds the sender back.
_READ_AHEAD_MESSAGES, _READ_AHEAD_BYTES = 256, 2**20


class _Inbox:
    def __init__(self, contents: AsyncIterator[bytes]) -> None:
        self._waiting: list[bytes] = []
        self._size = 0
        self._has_arrivals, self._has_space = asyncio.Event(), asyncio.Event()
        self.reader = asyncio.create_task(self._read(contents))
        self.reader.add_done_callback(lambda _: self._has_arrivals.set())

    async def _read(self, contents: AsyncIterator[bytes]) -> None:
        async for content in contents:
            self._waiting.append(content)
            self._size += len(content)
            self._has_arrivals.set()
            if len(self._waiting) >= _READ_AHEAD_MESSAGES or self._size >= _READ_AHEAD_BYTES:
                self._has_space.clear()
                await self._has_space.wait()

    async def take(self) -> list[bytes]:
        """Everything that has arrived. It is empty only at the end of the stream."""
        while not self._waiting and not self.reader.done():
            self._has_arrivals.clear()
            await self._has_arrivals.wait()
        taken, self._waiting, self._size = self._waiting, [], 0
        self._has_space.set()
        return taken


async def answer_stream(
    contents: AsyncIterator[bytes], answer: Callable[[list[bytes]], Awaitable[list[Message]]]
) -> AsyncIterator[Message]:
    inbox = _Inbox(contents)

    async def answer_next() -> list[Message]:
        taken = await inbox.take()
        return await answer(taken) if taken else []

    answering = asyncio.create_task(answer_next())
    try:
        while responses := await answering:
            # The next batch is scored while this one's responses are sent.
            answering = asyncio.create_task(answer_next())
            for response in responses:
                yield response
        await inbox.reader
    finally:
        answering.cancel()
        inbox.reader.cancel()
