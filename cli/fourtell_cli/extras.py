"""Turns a missing optional library into advice on which extra to install."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from fourtell.errors import SetupError


@contextmanager
def needing_train_extra() -> Iterator[None]:
    """It also checks beforehand, since some libraries are imported only when training has finished."""
    advice = "training needs {}: install Fourtell with its `train` extra"
    if not find_spec("onnxmltools"):
        raise SetupError(advice.format("onnxmltools"))
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name == "gensim" and sys.version_info >= (3, 14):
            raise SetupError("this method needs gensim, which has no wheel for Python 3.14: use 3.13") from error
        raise SetupError(advice.format(error.name)) from error


@contextmanager
def needing_kafka_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(f"Kafka needs {error.name}: install Fourtell with its `kafka` extra") from error
