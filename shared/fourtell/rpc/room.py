"""Bounds the bytes of the requests that a process holds, and shares them between keys."""

from collections import Counter
from typing import Self

from fourtell.contract import MAX_REQUEST_BYTES
from fourtell.errors import Overloaded

_TOTAL_BYTES = 8 * MAX_REQUEST_BYTES
# About what a call holds beside its request: its task, its frames and its transport's state.
CALL_BYTES = 16_384


class Room:
    """A key may hold as much as is still free. So one key gets about half, and there is always some for another."""

    def __init__(self) -> None:
        self.held: Counter[str] = Counter()
        self.free = _TOTAL_BYTES

    def holding(self, key: str) -> "Holding":
        return Holding(self, key)


class Holding:
    """The room that one call has taken. It is given back at the end of the block."""

    def __init__(self, room: Room, key: str) -> None:
        self._room, self._key, self._size = room, key, 0

    def take(self, size: int) -> None:
        if max(self._room.held[self._key], size) > self._room.free:
            raise Overloaded("this key has as many requests under way as there is memory for")
        self._change(size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._change(-self._size)

    def _change(self, size: int) -> None:
        self._size += size
        self._room.free -= size
        self._room.held[self._key] += size
        if not self._room.held[self._key]:
            del self._room.held[self._key]
