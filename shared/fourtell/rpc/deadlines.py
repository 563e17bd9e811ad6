"""A deadline on a step that gRPC does not time itself."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from fourtell.errors import DeadlineExceeded

T = TypeVar("T")


async def within(seconds: float, step: Awaitable[T], unfinished: str = "the answer was ready") -> T:
    try:
        async with asyncio.timeout(seconds):
            return await step
    except TimeoutError:
        raise DeadlineExceeded(f"the deadline passed before {unfinished}") from None
