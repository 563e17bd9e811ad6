"""The example request of each call, from the examples in the protos. Each works, and none destroys anything."""

import re
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from fourtell.contract import rules_of
from fourtell_gateway.routes import Route

# A call has an example only if its name says that it reads or adds, so a new call is safe until it is listed here.
_READS_OR_ADDS = re.compile(
    "(Assess|Backtest|Check|Claim|Export|Find|Get|Ingest|Label|List|Record|Replay|Report|Score).*"
    "|AddListItems|UpdateWatchlist"
)
_NEEDS_A_MODEL = ("AddModel", "CompareModels")


def why_no_example(route: Route) -> str:
    """Empty for a call that has one."""
    method = route.method
    if method.name == "GetEntityFeatures" and route.signal_name != "card":
        return "It has no example, since each signal has its own kinds of entity, or none."
    if method.name in _NEEDS_A_MODEL:
        return "It has no example, since it needs a model of your own."
    if not _READS_OR_ADDS.fullmatch(method.name):
        return "It has no example, since it replaces or removes something that you have stored."
    return ""


def _example_value(field: FieldDescriptor) -> Any:
    rules = rules_of(field)
    kind = rules.WhichOneof("type")
    if not (examples := kind and getattr(getattr(rules, kind), "example", None)):
        return None
    return field.enum_type.values_by_number[examples[0]].name if field.enum_type else examples[0]


def example_of(message: Descriptor) -> dict[str, Any]:
    """A request made of the fields that have an example, with one member at most of each oneof."""
    found: dict[str, Any] = {}
    for field in message.fields:
        if field.containing_oneof and any(member.name in found for member in field.containing_oneof.fields):
            continue
        if field.message_type is None:
            if (value := _example_value(field)) is not None:
                found[field.name] = value
        elif field.message_type.full_name.startswith("fourtell."):
            inner = example_of(field.message_type)
            # Of the lists, only the one that a request is about, which comes first.
            if inner and not (field.is_repeated and field.number != 1):
                found[field.name] = [inner] if field.is_repeated else inner
    return found
