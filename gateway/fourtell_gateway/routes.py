"""The HTTP route of each unary call in the protos."""

from dataclasses import dataclass
from functools import cached_property

from google.protobuf.descriptor import MethodDescriptor

from fourtell.contract import REGISTRY, http_path
from fourtell.signal import installed_signals
from fourtell.token.v1 import token_pb2

# The gateway answers this service itself, by asking several signals.
TOKEN = token_pb2.DESCRIPTOR.services_by_name["TokenService"]


@dataclass(frozen=True)
class Route:
    signal_name: str
    method: MethodDescriptor

    @cached_property
    def path(self) -> str:
        return http_path(self.signal_name, self.method)


def all_routes() -> list[Route]:
    across_signals = [Route("token", method) for method in TOKEN.methods]
    return across_signals + [
        Route(signal.name, method)
        for signal in installed_signals().values()
        for method in (*signal.service.methods, *REGISTRY.methods)
        if not (method.client_streaming or method.server_streaming)
    ]
