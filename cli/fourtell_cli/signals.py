"""Finds a signal, its bundle and its training methods by the names that a user types."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fourtell.errors import InvalidInput, SetupError
from fourtell.settings import Settings, load
from fourtell.signal import Signal, Trainer, installed_signals

if TYPE_CHECKING:
    from fourtell.inference.bundle import Bundle
    from fourtell.inference.model import Model

SIGNALS = installed_signals()
SignalName = StrEnum("SignalName", list(SIGNALS))  # type: ignore[misc]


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


@contextmanager
def needing_train_extra() -> Iterator[None]:
    """Turns a missing training library into advice. It also checks first, since some are only imported at the end."""
    advice = "training needs {}: install Fourtell with its `train` extra"
    if not find_spec("onnxmltools"):
        raise SetupError(advice.format("onnxmltools"))
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name == "gensim" and sys.version_info >= (3, 14):
            raise SetupError("this method needs gensim, which has no wheel for Python 3.14: use 3.13") from error
        raise SetupError(advice.format(error.name)) from error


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


def signal_of_published(method: str) -> Signal:
    published = {each.name: signal for signal in SIGNALS.values() for each in signal.methods if each.published}
    if method not in published:
        raise InvalidInput(f"the published methods are {', '.join(published)}")
    return published[method]
