"""Keeps a process on the registry's active model, without a restart."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from fourtell.errors import Unavailable
from fourtell.inference.bundle import Bundle
from fourtell.inference.choice import serving_model
from fourtell.inference.model import Model
from fourtell.memory import trim_memory
from fourtell.registry.archives import store_bundle
from fourtell.registry.cache import BundleCache
from fourtell.registry.history import RegistryState, state_of
from fourtell.registry.probing import probe_on_triton
from fourtell.registry.shadow import Shadow
from fourtell.signal import SignalContext
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS, _RETRY_SECONDS = 0.5, 5.0


class ModelManager(Generic[T]):
    """`current` is what `build` made of the active model, such as a servicer.

    It is replaced whole, so a model's features, tokenizer and thresholds only ever switch together.
    """

    def __init__(
        self,
        context: SignalContext,
        configured: Bundle,
        build: Callable[[Model], T],
        shadow: Shadow | None = None,
        retire: Callable[[T], None] = lambda replaced: None,
    ) -> None:
        """`configured` serves unless a model has been promoted."""
        self._context, self._build, self._shadow, self._retire = context, build, shadow, retire
        self.bundles = BundleCache(context)
        store_bundle(context.database, configured, starting=True)
        promoted = state_of(context.database, context.signal.name).promoted
        if promoted and promoted[-1] != configured.version:
            _log.info("serving the promoted model %s, not the configured %s", promoted[-1], configured.version)
        model = self._load(self.bundles.bundle(promoted[-1]) if promoted else configured)
        # A model that runs wrongly stops the start. One that cannot be reached yet only delays readiness.
        with suppress(Unavailable):
            probe_on_triton(context, model)
        self._switch_to(model)

    def start(self) -> None:
        threading.Thread(target=self._follow, name="registry", daemon=True).start()

    def _load(self, bundle: Bundle) -> Model:
        return serving_model(bundle, self._context.settings, self._context.signal.falls_back)

    def _switch_to(self, model: Model) -> None:
        self.current: T = self._build(model)
        self.model: Model = model
        trim_memory()
        metrics.MODEL.info({"name": model.manifest.method, "version": model.bundle.version})

    def _follow(self) -> None:
        failed_state, retry_at = None, 0.0
        while True:
            time.sleep(_POLL_SECONDS)
            try:
                state = state_of(self._context.database, self._context.signal.name)
            except Exception:
                # Readiness already reports a store that fails.
                continue
            if state == failed_state and time.monotonic() < retry_at:
                continue
            try:
                self._apply(state)
            except Exception as error:
                failed_state, retry_at = state, time.monotonic() + _RETRY_SECONDS
                metrics.MODEL_LOAD_FAILURES.inc()
                _log.error("cannot load a model, so %s serves on: %s", self.model.bundle.version, error)

    def _apply(self, state: RegistryState) -> None:
        if state.promoted and state.promoted[-1] != self.model.bundle.version:
            model = self._load(self.bundles.bundle(state.promoted[-1]))
            probe_on_triton(self._context, model)
            replaced = self.current
            self._switch_to(model)
            self._retire(replaced)
            _log.info("now serving", extra={"model": model.bundle.serving_name})
        if self._shadow and state.shadow != self._shadow.version:
            self._shadow.candidate = None
            if state.shadow:
                self._shadow.candidate = (state.shadow, self.bundles.rescorer(state.shadow))
                _log.info("now shadowing", extra={"model": state.shadow})
