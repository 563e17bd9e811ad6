"""Keeps a Triton model repository in step with the registry, so that every replica has every model in use."""

import logging
from collections.abc import Callable
from pathlib import Path

from fourtell.db.schema import open_database
from fourtell.errors import FourtellError, Unavailable
from fourtell.inference.bundle import Bundle
from fourtell.inference.repository import TritonModel, remove_others, write_repository
from fourtell.registry.cache import BundleCache
from fourtell.registry.history import active_version, versions_in_use
from fourtell.settings import Settings
from fourtell.signal import SignalContext
from fourtell_cli.signals import SIGNALS

_log = logging.getLogger("fourtell.repository")


class Follower:
    def __init__(
        self,
        settings: Settings,
        configured: dict[str, TritonModel],
        serve: Callable[[Bundle], TritonModel],
        folder: Path,
    ) -> None:
        """`configured` has a model for each signal, which is always in the repository."""
        self._database, self._configured, self._serve, self._folder = open_database(settings), configured, serve, folder
        self._bundle_caches = {
            signal_name: BundleCache(SignalContext(signal, settings, self._database))
            for signal_name, signal in SIGNALS.items()
        }
        self._known: dict[tuple[str, str], TritonModel | None] = {}
        # The name on Triton of the model that each signal's services use, or would start with.
        self.active_models = {signal_name: model.name for signal_name, model in configured.items()}

    def catch_up(self) -> None:
        try:
            active = [(signal_name, active_version(self._database, signal_name)) for signal_name in SIGNALS]
            wanted = [
                (signal_name, version)
                for signal_name in SIGNALS
                for version in versions_in_use(self._database, signal_name)
            ]
            self._known = {key: self._known[key] if key in self._known else self._served(*key) for key in wanted}
        except Unavailable:
            return
        models = [*self._configured.values(), *filter(None, self._known.values())]
        write_repository(models, self._folder)
        remove_others(models, self._folder)
        self.active_models = {
            signal_name: (self._known.get((signal_name, version)) or self._configured[signal_name]).name
            for signal_name, version in active
        }

    def _served(self, signal_name: str, version: str) -> TritonModel | None:
        try:
            return self._serve(self._bundle_caches[signal_name].bundle(version))
        except Unavailable:
            raise
        except FourtellError as error:
            _log.warning("model %s is left out: %s", version, error)
            return None
