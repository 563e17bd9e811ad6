"""The kind of inference that the settings ask for. Each library is imported only if it is used, to save memory."""

from functools import cache, partial

import numpy as np

from fourtell.inference.base import Inference, Tensors
from fourtell.inference.bundle import Bundle
from fourtell.inference.fallback import WithFallback
from fourtell.inference.model import Model
from fourtell.settings import Settings


def in_process(bundle: Bundle, threads: int) -> Inference:
    from fourtell.inference.local import LocalInference

    return LocalInference(bundle.graph, threads)


class _OnDemand:
    """In-process inference that is loaded on first use, which in a service that has workers is rare."""

    name = "onnxruntime"

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self._load = cache(partial(in_process, bundle, threads))

    @property
    def runtime(self) -> str:
        return self._load().runtime

    def prepare(self) -> None:
        self._load()

    def run(self, inputs: Tensors) -> np.ndarray:
        return self._load().run(inputs)


def inference_for(bundle: Bundle, settings: Settings) -> Inference:
    if not settings.triton_url:
        return _OnDemand(bundle, settings.inference_threads)
    from fourtell.inference.triton import TritonInference

    return TritonInference(bundle, settings)


def serving_model(bundle: Bundle, settings: Settings, falls_back: bool) -> Model:
    """With `falls_back`, it runs in process while Triton does not answer."""
    inference = inference_for(bundle, settings)
    if settings.triton_url and falls_back:
        inference = WithFallback(inference, in_process(bundle, settings.inference_threads))
    return Model(bundle, inference)
