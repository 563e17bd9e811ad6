"""The signals, and where each one's generated stubs are."""

import re
from importlib import import_module
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from fourtell.buf_validate import validate_pb2
from fourtell.registry.v1 import registry_pb2

# Register a signal here. `fourtell up` gives them gRPC ports in this order.
DOMAINS = ("card", "ponzi", "sentiment", "sarcasm")

# Every signal's server also has this service.
REGISTRY = registry_pb2.DESCRIPTOR.services_by_name["RegistryService"]

# The largest request, as an HTTP body or as a gRPC message. Every other limit is in the protos.
MAX_REQUEST_BYTES = 16 * 2**20
# A call that has this key in its metadata gets its stages' times back, under the same key.
TIMING_KEY = "server-timing"
# In a batch that the gateway made of single calls: each item's own trace id, one after another.
# Those past the key's rate get no result, and are not charged.
ITEM_TRACES_KEY = "item-trace-ids"


def service_of(domain: str) -> ServiceDescriptor:
    stubs = import_module(f"fourtell.{domain}.v1.{domain}_pb2")
    return stubs.DESCRIPTOR.services_by_name[f"{domain.capitalize()}Service"]


def message_class(descriptor: Descriptor) -> type[Message]:
    return GetMessageClass(descriptor)


def rules_of(field: FieldDescriptor) -> Any:
    """The field's protovalidate rules."""
    return field.GetOptions().Extensions[validate_pb2.field]  # type: ignore[attr-defined]


def http_path(domain: str, method: MethodDescriptor) -> str:
    return f"/v1/{domain}/" + re.sub(r"(?<=.)([A-Z])", r"-\1", method.name).lower()
