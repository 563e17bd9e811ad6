"""A service's calls from the command line: through the gateway if FOURTELL_URL is set, or else on the store."""

import asyncio
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from google.protobuf.descriptor import MethodDescriptor

from fourtell.contract import REGISTRY, http_path, message_class
from fourtell.core import DEFAULT_NAMESPACE, Caller
from fourtell.errors import InvalidInput
from fourtell.messages import to_json
from fourtell.scopes import ADMIN
from fourtell.settings import Settings, load
from fourtell.signal import SignalContext
from fourtell.validation import check
from fourtell_cli.deployment import gateway_client, serving_bundle, signal_context
from fourtell_cli.signals import SIGNALS

if TYPE_CHECKING:
    from fourtell.serving.servicer import Servicer

_ITEMS_PER_CALL = 1000


class Calls(Protocol):
    def __call__(self, method: str, **fields: Any) -> dict[str, Any]:
        """Takes a method's name and its request's fields, and gives the reply as JSON."""


class _LocalService:
    """Answers calls in this process, straight from the store."""

    def __init__(self, context: SignalContext, namespace: str) -> None:
        self._context = context
        self._caller = Caller(namespace, "command line", scopes=frozenset([ADMIN]))
        self._servicer: Servicer | None = None

    def send(self, method: MethodDescriptor, request: Any) -> dict[str, Any]:
        from fourtell.registry.cache import BundleCache
        from fourtell.registry.servicer import RegistryServicer

        of_registry = method.containing_service is REGISTRY
        servicer = (
            RegistryServicer(self._context, BundleCache(self._context)) if of_registry else self._active_servicer()
        )
        answer = getattr(servicer, method.name)(request, self._caller)
        return to_json(asyncio.run(answer) if inspect.iscoroutine(answer) else answer)

    def _active_servicer(self) -> "Servicer":
        """Built again after a promotion, since a command such as `ingest` runs for days."""
        from fourtell.inference.choice import in_process
        from fourtell.inference.model import Model
        from fourtell.registry.archives import store_bundle
        from fourtell.registry.history import active_version
        from fourtell.serving.servicer import local_servicer

        signal, database = self._context.signal, self._context.database
        active = active_version(database, signal.name)
        if not self._servicer or active not in ("", self._servicer.context.model.bundle.version):
            store_bundle(database, bundle := serving_bundle(self._context))
            model = Model(bundle, in_process(bundle, threads=0))
            self._servicer = local_servicer(self._context, model)
        return self._servicer


@contextmanager
def calls_to(signal_name: str, namespace: str = DEFAULT_NAMESPACE, *, create: bool = False) -> Iterator[Calls]:
    """Through the gateway, the namespace is the key's own. On the store, `create` allows a new one."""
    signal, settings = SIGNALS[signal_name], load(Settings)
    methods = {method.name: method for method in (*signal.service.methods, *REGISTRY.methods)}

    def call(method: str, **fields: Any) -> dict[str, Any]:
        reply = send(methods[method], check(message_class(methods[method].input_type)(**fields)))
        del reply["trace_id"]
        return reply

    if settings.url:
        with gateway_client(settings) as client:

            def send(method: MethodDescriptor, request: Any) -> dict[str, Any]:
                return client.post(http_path(signal.name, method).removeprefix("/v1/"), to_json(request))

            if namespace != DEFAULT_NAMESPACE and (own := call("GetKey")["namespace"]) != namespace:
                raise InvalidInput(f"--namespace: through the gateway the key decides, and it is of `{own}`")
            yield call
    else:
        context = signal_context(signal.name, create=create)
        send = _LocalService(context, namespace).send
        try:
            yield call
        finally:
            context.database.engine.dispose()


def call_once(signal_name: str, method: str, namespace: str = DEFAULT_NAMESPACE, **fields: Any) -> dict[str, Any]:
    """One call, for which the store must exist."""
    with calls_to(signal_name, namespace) as call:
        return call(method, **fields)


def in_parts(items: Sequence[Any], size: int = _ITEMS_PER_CALL) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def send_labels(signal_name: str, namespace: str, labels: Sequence[Any]) -> list[dict[str, Any]]:
    """A receipt for each label."""
    with calls_to(signal_name, namespace) as call:
        return [receipt for part in in_parts(labels) for receipt in call("Label", items=part)["results"]]
