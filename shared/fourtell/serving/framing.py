"""Messages between a service and its own worker processes: a length, then a pickle."""

import asyncio
import pickle
from io import BufferedIOBase
from typing import Any

_LENGTH_BYTES = 4


def framed(message: object) -> bytes:
    content = pickle.dumps(message)
    return len(content).to_bytes(_LENGTH_BYTES) + content


def read_message(file: BufferedIOBase) -> Any:
    """Raises `EOFError` once the other end has closed."""
    return pickle.loads(file.read(int.from_bytes(file.read(_LENGTH_BYTES))))


async def await_message(reader: asyncio.StreamReader) -> Any:
    return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(_LENGTH_BYTES))))
