"""The HTTP route of each unary call in the protos."""

from dataclasses import dataclass
from functools import cached_property

from google.protobuf.descriptor import MethodDescriptor

from fourtell.contract import DOMAINS, REGISTRY, http_path, service_of


@dataclass(frozen=True)
class Route:
    domain: str
    method: MethodDescriptor

    @cached_property
    def path(self) -> str:
        return http_path(self.domain, self.method)


def all_routes() -> list[Route]:
    across_signals = [Route("token", method) for method in service_of("token").methods]
    return across_signals + [
        Route(domain, method)
        for domain in DOMAINS
        for method in (*service_of(domain).methods, *REGISTRY.methods)
        if not (method.client_streaming or method.server_streaming)
    ]
