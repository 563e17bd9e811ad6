"""For calls that store a list of items, each of which gets its own receipt."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fourtell.errors import FourtellError, InvalidInput
from fourtell.messages import error_message
from fourtell.v1.common_pb2 import Receipt
from fourtell.validation import check

T = TypeVar("T")


def receipts(
    items: Sequence[Any], read: Callable[[Any], T], store: Callable[[list[T]], Sequence[Receipt | FourtellError]]
) -> list[Receipt]:
    """An item that is invalid, or that `read` refuses, fails alone. The others are stored together."""
    results: dict[int, Receipt | FourtellError] = {}
    readable = {}
    for position, item in enumerate(items):
        try:
            readable[position] = read(check(item))
        except InvalidInput as problem:
            results[position] = problem
    results |= zip(readable, store(list(readable.values())), strict=True)
    return [
        Receipt(error=error_message(result)) if isinstance(result, FourtellError) else result
        for _, result in sorted(results.items())
    ]
