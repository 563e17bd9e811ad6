"""Checks a request against the rules in its proto."""

from functools import cache
from typing import Any, TypeVar

import protovalidate
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from fourtell.errors import InvalidInput

M = TypeVar("M", bound=Message)

# The years 1 to 9999.
_SECONDS = range(-62_135_596_800, 253_402_300_800)


@cache
def time_fields(kind: Descriptor) -> list[str]:
    """The fields that are timestamps or contain any. The items of a list are checked separately."""
    return [
        field.name
        for field in kind.fields
        if (part := field.message_type) and not field.is_repeated
        if part is Timestamp.DESCRIPTOR or (part.full_name.startswith("fourtell.") and time_fields(part))
    ]


def _impossible_time(message: Any) -> str:
    """The path of the first timestamp that is out of range, which protobuf does not check."""
    for name in filter(message.HasField, time_fields(message.DESCRIPTOR)):
        if not isinstance(value := getattr(message, name), Timestamp):
            if inner := _impossible_time(value):
                return f"{name}.{inner}"
        elif not (value.seconds in _SECONDS and 0 <= value.nanos < 10**9):
            return name
    return ""


def problem_with(message: Message) -> InvalidInput | None:
    """The first way in which `message` breaks its proto's rules."""
    if path_of_time := _impossible_time(message):
        return InvalidInput("must be a time in the years 1 to 9999, with nanos from 0 to 999999999", field=path_of_time)
    try:
        violations = protovalidate.collect_violations(message, fail_fast=True)
    except protovalidate.EvaluationError as error:
        return InvalidInput(f"a value is out of range: {error}")
    for violation in violations:
        path = violation.proto.field.elements if violation.proto.field else []
        field = ".".join(element.field_name for element in path)
        if oneof := message.DESCRIPTOR.oneofs_by_name.get(field):
            return InvalidInput(f"give one of {', '.join(member.name for member in oneof.fields)}", field=field)
        return InvalidInput(violation.proto.message, field=field)
    return None


def check(message: M) -> M:
    if problem := problem_with(message):
        raise problem
    return message
