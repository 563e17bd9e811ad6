"""The kind of inference that the settings ask for. Each library is imported only if it is used, to save memory."""

from fourtell.inference.base import Inference
from fourtell.inference.bundle import Bundle
from fourtell.inference.fallback import WithFallback
from fourtell.inference.model import Model
from fourtell.settings import Settings


def in_process(bundle: Bundle, threads: int) -> Inference:
    from fourtell.inference.local import LocalInference

    return LocalInference(bundle.graph, threads)


def inference_for(bundle: Bundle, settings: Settings) -> Inference:
    if not settings.triton_url:
        return in_process(bundle, settings.inference_threads)
    from fourtell.inference.triton import TritonInference

    return TritonInference(bundle, settings)


def serving_model(bundle: Bundle, settings: Settings, falls_back: bool) -> Model:
    """With `falls_back`, it runs in process while Triton does not answer."""
    inference = inference_for(bundle, settings)
    if settings.triton_url and falls_back:
        inference = WithFallback(inference, in_process(bundle, settings.inference_threads))
    return Model(bundle, inference)
