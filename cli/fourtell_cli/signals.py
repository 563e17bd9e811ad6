"""Finds a signal, its bundle and its training methods by the names that a user types."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from fourtell.errors import InvalidInput, SetupError
from fourtell.settings import Settings, load
from fourtell.signal import Signal, Trainer, installed_signals
from fourtell_cli.extras import needing_train_extra

if TYPE_CHECKING:
    from fourtell.inference.bundle import Bundle
    from fourtell.inference.model import Model

SIGNALS = installed_signals()
SignalName = StrEnum("SignalName", list(SIGNALS))  # type: ignore[misc]
# The name of each paper's method, and of its signal.
PUBLISHED_METHODS = {each.name: name for name, signal in SIGNALS.items() for each in signal.methods if each.published}


def bundle_for(signal_name: str, path: Path | None = None) -> "Bundle":
    """The bundle at `path`, else the one that the settings name, else the starter."""
    from fourtell.inference.bundle import open_bundle

    signal = SIGNALS[signal_name]
    return open_bundle(
        path or load(Settings).model_of(signal.name) or signal.starter, signal.name, signal.features_versions
    )


def local_model(signal_name: str, path: Path | None = None) -> "Model":
    """A model that runs in this process, on every core."""
    from fourtell.inference.local import LocalInference
    from fourtell.inference.model import Model

    bundle = bundle_for(signal_name, path)
    return Model(bundle, LocalInference(bundle.graph, threads=0))


def trainer_for(signal_name: str, method: str | None) -> Trainer:
    """None is the signal's default method."""
    methods = SIGNALS[signal_name].methods
    if not (chosen := [each for each in methods if method in (None, each.name)]):
        raise InvalidInput(f"--method: {signal_name} has {', '.join(each.name for each in methods) or 'none'}")
    with needing_train_extra():
        return chosen[0].load()


def signal_of_bundle(path: Path) -> Signal:
    from fourtell.inference.bundle import read_manifest

    if (name := read_manifest(path)[0].domain) not in SIGNALS:
        raise SetupError(f"{path} is for a signal that this release does not have")
    return SIGNALS[name]
