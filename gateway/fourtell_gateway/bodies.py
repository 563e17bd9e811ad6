"""Reads HTTP bodies as request messages. In a list of items, one that cannot be read fails alone."""

import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.descriptor import Descriptor
from starlette.types import Receive

from fourtell.card_numbers import mask
from fourtell.contract import MAX_REQUEST_BYTES, message_class, rules_of
from fourtell.errors import InvalidInput, TooLarge
from fourtell.messages import from_json


@dataclass(frozen=True)
class Parsed:
    # Without the items that could not be read, which are here by their positions.
    message: Any
    item_problems: dict[int, InvalidInput] = field(default_factory=dict)


def _refuse_over_limit(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise TooLarge(f"the body is over the limit of {MAX_REQUEST_BYTES // 2**20} MiB")


async def body_chunks(headers: Mapping[str, str], receive: Receive) -> AsyncIterator[bytes]:
    _refuse_over_limit(int(headers.get("content-length", 0)))
    size, more = 0, True
    while more:
        if (message := await receive())["type"] == "http.disconnect":
            raise InvalidInput("the connection closed before the body had arrived")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        _refuse_over_limit(size := size + len(chunk))
        yield chunk


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in members:
        if name in found:
            raise InvalidInput("is given twice", field=ascii(mask(name)[:64])[1:-1])
        found[name] = value
    return found


def parse(body: bytes, kind: Descriptor) -> Parsed:
    try:
        # This parser reads a bare NaN, so that the error can name the field that holds it.
        document = json.loads(body, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InvalidInput("the body is nested too deeply") from None
    except ValueError as error:
        raise InvalidInput(f"the body is not valid JSON: {error}") from None
    message: Any = message_class(kind)()
    if not ("items" in kind.fields_by_name and isinstance(document, dict) and isinstance(document.get("items"), list)):
        return Parsed(from_json(document, message))

    items, limit = document.pop("items"), rules_of(kind.fields_by_name["items"]).repeated.max_items
    if limit and len(items) > limit:
        raise InvalidInput(f"must contain no more than {limit} items", field="items")
    parsed = Parsed(from_json(document, message))
    for position, item in enumerate(items):
        try:
            from_json(item, message.items.add())
        except InvalidInput as problem:
            del message.items[-1]
            parsed.item_problems[position] = problem
    return parsed
