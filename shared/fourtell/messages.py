"""Converts requests and replies to and from JSON and plain values."""

import re
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from fourtell.card_numbers import mask
from fourtell.errors import FourtellError, InvalidInput
from fourtell.v1.common_pb2 import Error
from fourtell.validation import time_fields

M = TypeVar("M", bound=Message)

_MAX_NESTING = 12
_OFFSET = re.compile(r"[+-](?!00:00)\d\d:\d\d$")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")


def _refuse_misleading_values(value: object, field: Any, depth: int = 0) -> None:
    """Refuses values that protobuf's parser would accept, or would refuse without saying what to change."""
    if field.message_type is Timestamp.DESCRIPTOR and isinstance(value, str) and _LOCAL_TIME.fullmatch(value):
        raise InvalidInput(
            "has no UTC offset: add one, as in 2026-01-31T14:05:00Z or 2026-01-31T14:05:00+01:00", field=field.name
        )
    if depth > _MAX_NESTING or (field.message_type and field.message_type.full_name.startswith("google.")):
        return
    if isinstance(value, bool) and field.type != field.TYPE_BOOL:
        raise InvalidInput("must not be true or false", field=field.name)
    if isinstance(value, list):
        for item in value:
            _refuse_misleading_values(item, field, depth + 1)
    elif isinstance(value, dict) and field.message_type:
        for inner in field.message_type.fields:
            _refuse_misleading_values(value.get(inner.name, value.get(inner.json_name)), inner, depth + 1)


def from_json(document: object, message: M) -> M:
    """Fills `message` from parsed JSON, a field at a time, so that an error can name the one at fault."""
    if not isinstance(document, dict):
        raise InvalidInput("expected a JSON object")
    descriptor = message.DESCRIPTOR
    for written, value in document.items():
        # A lone surrogate could be neither looked up nor sent back.
        name = str(written).encode(errors="backslashreplace").decode()
        field = descriptor.fields_by_name.get(name) or descriptor.fields_by_camelcase_name.get(name)
        if field is None:
            known = ", ".join(descriptor.fields_by_name)
            raise InvalidInput(f"is not a field; the fields are {known}", field=mask(name)[:64])
        # The protobuf parser would let the last member of a oneof win, and take true for 1.
        other_member = field.containing_oneof and message.WhichOneof(field.containing_oneof.name)
        if other_member and value is not None:
            raise InvalidInput(f"cannot be given together with {other_member}", field=field.name)
        if field.type == field.TYPE_STRING and isinstance(value, str) and value.isascii() and not field.is_repeated:
            # Most of a request, and far quicker than the parser.
            setattr(message, field.name, value)
            continue
        _refuse_misleading_values(value, field)
        try:
            json_format.ParseDict({name: value}, message, max_recursion_depth=_MAX_NESTING)
        except (json_format.ParseError, OverflowError, RecursionError) as error:
            cause = re.sub(r"^Failed to parse \S+ field: ", "", str(error)).splitlines()[0]
            raise InvalidInput(f"has the wrong type or form ({mask(cause)[:200]})", field=field.name) from None
    _keep_offsets(document, message)
    return message


def _keep_offsets(document: dict[str, Any], message: Message) -> None:
    """A Timestamp loses the UTC offset that it was written with. A field `NAME_zone` that is empty receives it."""
    descriptor: Any = message.DESCRIPTOR
    for name in time_fields(descriptor):
        written, zone = document.get(name, document.get(descriptor.fields_by_name[name].json_name)), f"{name}_zone"
        if isinstance(written, dict):
            _keep_offsets(written, getattr(message, name))
        elif written and getattr(message, zone, None) == "" and (offset := _OFFSET.search(written)):
            setattr(message, zone, offset[0])


def to_json(message: Message) -> dict[str, Any]:
    """proto3 JSON in snake_case, with zeros written out. A failed item is its `error` and trace id alone."""
    document = json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    for result in (document, *document.get("results", ())):
        if "error" in result:
            for name in result.keys() - {"error", "trace_id"}:
                del result[name]
    return document


def optional_field(message: Message, name: str) -> Any:
    """The field's value, or None if it is unset."""
    return getattr(message, name) if message.HasField(name) else None


def optional_time(message: Message, name: str) -> int | None:
    """A timestamp field in microseconds since 1970, or None if it is unset."""
    return getattr(message, name).ToMicroseconds() if message.HasField(name) else None


def error_message(error: FourtellError) -> Error:
    return Error(reason=error.reason, message=mask(str(error)), field=mask(error.field))
