"""What the services, the gateway and the command line agree on, beside the protos."""

import re
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from fourtell.buf_validate import validate_pb2
from fourtell.registry.v1 import registry_pb2

# Every signal's server also has this service.
REGISTRY = registry_pb2.DESCRIPTOR.services_by_name["RegistryService"]

# The largest request, as an HTTP body or as a gRPC message. Every other limit is in the protos.
MAX_REQUEST_BYTES = 16 * 2**20
# A call that has this key in its metadata gets its stages' times back, under the same key.
TIMING_KEY = "server-timing"


def message_class(descriptor: Descriptor) -> type[Message]:
    return GetMessageClass(descriptor)


def rules_of(field: FieldDescriptor) -> Any:
    """The field's protovalidate rules."""
    return field.GetOptions().Extensions[validate_pb2.field]  # type: ignore[attr-defined]


def http_path(signal_name: str, method: MethodDescriptor) -> str:
    return f"/v1/{signal_name}/" + re.sub(r"(?<=.)([A-Z])", r"-\1", method.name).lower()
