"""Keeps a service on the registry's active model, without a restart."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from fourtell.decisions.records import Records
from fourtell.errors import FourtellError, Unavailable
from fourtell.inference.bundle import Bundle
from fourtell.inference.choice import in_process, inference_for
from fourtell.inference.fallback import WithFallback
from fourtell.inference.model import Model
from fourtell.memory import trim_memory
from fourtell.registry.archives import keep_bundle
from fourtell.registry.cache import BundleCache
from fourtell.registry.history import RegistryState, state_of
from fourtell.registry.quality import publish_quality
from fourtell.registry.shadow import Shadow
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

_POLL_SECONDS, _RETRY_SECONDS = 0.5, 5.0


class ModelManager:
    """A servicer holds one model with its features, tokenizer and thresholds, so these only ever switch together.

    A call keeps the servicer that it began with.
    """

    def __init__(self, records: Records, configured: Bundle, build: Callable[[ServiceContext], Servicer]) -> None:
        self._records, self._build = records, build
        self.bundles = BundleCache(records)
        self._shadow = Shadow(records, lambda: self.servicer.is_busy)
        keep_bundle(records.database, configured, starting=True)
        promoted = state_of(records.database, records.domain).promoted
        if promoted and promoted[-1] != configured.version:
            _log.info("serving the promoted model %s, not the configured %s", promoted[-1], configured.version)
        model = self._model(self.bundles.bundle(promoted[-1]) if promoted else configured)
        # A model that runs wrongly stops the start. One that cannot be reached yet only delays readiness.
        with suppress(Unavailable):
            model.probe()
        self._switch_to(model)

    def start(self) -> None:
        threading.Thread(target=self._follow, name="registry", daemon=True).start()
        threading.Thread(target=self._watch_quality, name="quality", daemon=True).start()

    @property
    def model(self) -> Model:
        return self.servicer.parts.model

    def _model(self, bundle: Bundle) -> Model:
        settings = self._records.settings
        inference = inference_for(bundle, settings)
        if settings.triton_url and self._records.cannot_wait:
            inference = WithFallback(inference, in_process(bundle, settings.inference_threads))
        return Model(bundle, inference)

    def _switch_to(self, model: Model) -> None:
        self.servicer: Servicer = self._build(
            ServiceContext(self._records.settings, self._records.database, model, self._shadow.offer)
        )
        trim_memory()
        metrics.MODEL.info({"name": model.manifest.method, "version": model.bundle.version})

    def _follow(self) -> None:
        failed: tuple[RegistryState | None, float] = (None, 0.0)
        while True:
            time.sleep(_POLL_SECONDS)
            state = None
            try:
                state = state_of(self._records.database, self._records.domain)
                if state != failed[0] or time.monotonic() > failed[1]:
                    self._apply(state)
            except Exception as error:
                # Readiness already reports a store that is down.
                if state:
                    failed = (state, time.monotonic() + _RETRY_SECONDS)
                    metrics.MODEL_LOAD_FAILURES.inc()
                    _log.error("cannot load a model, so %s serves on: %s", self.model.bundle.version, error)

    def _apply(self, state: RegistryState) -> None:
        if state.promoted and state.promoted[-1] != self.model.bundle.version:
            model = self._model(self.bundles.bundle(state.promoted[-1]))
            model.probe()
            self._switch_to(model)
            _log.info("now serving", extra={"model": model.bundle.serving_name})
        if state.shadow != (self._shadow.candidate or ("",))[0]:
            self._shadow.candidate = None
            if state.shadow:
                self._shadow.candidate = (state.shadow, self.bundles.rescorer(state.shadow))
                _log.info("now shadowing", extra={"model": state.shadow})

    def _watch_quality(self) -> None:
        while True:
            time.sleep(self._records.settings.quality_seconds)
            try:
                publish_quality(self._records, self.model.bundle)
            except Exception as error:
                _log.warning(
                    "cannot measure drift and quality: %s", error, exc_info=not isinstance(error, FourtellError)
                )
