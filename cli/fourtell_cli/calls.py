"""A service's calls from the command line: through the gateway if FOURTELL_URL is set, or else on the store."""

import asyncio
import inspect
from typing import Any, Self

from fourtell.client import Client
from fourtell.contract import REGISTRY, http_path, message_class, service_of
from fourtell.core import Caller
from fourtell.errors import SetupError
from fourtell.messages import check, to_json
from fourtell.rpc.tls import client_context
from fourtell.scopes import ADMIN
from fourtell.settings import Settings, load
from fourtell_cli.signals import part, records_class, serving_bundle

# A promotion may load a model on Triton and score hundreds of stored decisions.
_SECONDS = 600


class Calls:
    """Through the gateway, the namespace is the key's own."""

    def __init__(self, domain: str, namespace: str) -> None:
        self._domain, self._settings = str(domain), load(Settings)
        self._caller = Caller(namespace, "command line", scopes=frozenset([ADMIN]))
        self._client = _client(self._settings) if self._settings.url else None
        self._records: Any = None
        self._servicer: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()
        if self._records:
            self._records.database.engine.dispose()

    def __call__(self, method: str, **fields: Any) -> dict[str, Any]:
        """The reply as JSON."""
        of_registry = method in REGISTRY.methods_by_name
        descriptor = (REGISTRY if of_registry else service_of(self._domain)).methods_by_name[method]
        request = check(message_class(descriptor.input_type)(**fields))
        if self._client:
            reply = self._client.post(http_path(self._domain, descriptor).removeprefix("/v1/"), to_json(request))
        else:
            answer = getattr(self._on_the_store(of_registry), method)(request, self._caller)
            reply = to_json(asyncio.run(answer) if inspect.iscoroutine(answer) else answer)
        del reply["trace_id"]
        return reply

    def _on_the_store(self, of_registry: bool) -> Any:
        from fourtell.db.schema import open_database
        from fourtell.inference.choice import in_process
        from fourtell.inference.model import Model
        from fourtell.registry.archives import keep_bundle
        from fourtell.registry.cache import BundleCache
        from fourtell.registry.history import active_version
        from fourtell.registry.servicer import RegistryServicer
        from fourtell.serving.servicer import ServiceContext

        self._records = self._records or records_class(self._domain)(self._settings, open_database(self._settings))
        database = self._records.database
        if of_registry:
            return RegistryServicer(self._records, BundleCache(self._records))
        active = active_version(database, self._domain)
        if not self._servicer or active not in ("", self._servicer.parts.model.bundle.version):
            keep_bundle(database, bundle := serving_bundle(self._records))
            parts = ServiceContext(self._settings, database, Model(bundle, in_process(bundle, threads=0)))
            self._servicer = part(self._domain, "service").build(parts)
        return self._servicer


def _client(settings: Settings) -> Client:
    if not settings.api_key:
        raise SetupError("FOURTELL_URL is set, so FOURTELL_API_KEY must hold a key for it")
    return Client(settings.url, settings.api_key.get_secret_value(), timeout=_SECONDS, tls=client_context(settings))
