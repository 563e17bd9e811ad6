"""How far two runtimes' answers may differ for one model and one input.

An int8 graph rounds its activations at every layer, so a difference in a float's last bit can become a whole step.
Its answers therefore depend on the version of ONNX Runtime and on the CPU. `benchmarks/runtimes.py` measures how much.
"""

import platform
from dataclasses import dataclass
from functools import cache

import numpy as np

from fourtell.inference.base import HALF_PRECISION
from fourtell.inference.bundle import Bundle


@dataclass(frozen=True)
class Tolerance:
    # For any number in a reply. Sentiment's score is one probability less another, and so moves the most.
    limit: float
    # Why it is above the usual one.
    cause: str = ""


USUAL = Tolerance(1e-4)
# Each is about twice the largest difference that the benchmark finds in 1,200 texts.
_OTHER_RUNTIME = Tolerance(0.15, "an int8 model rounds differently on each runtime")
_OTHER_PRECISION = Tolerance(0.25, "a GPU runs the model in fp16, and a CPU runs it in int8")


@cache
def runtime_here(onnxruntime_version: str) -> str:
    """Names a version of ONNX Runtime on this machine's kind of CPU."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    widest = [platform.machine(), *extensions.get("baseline", ()), *extensions.get("found", ())][-1]
    return f"onnxruntime {onnxruntime_version} ({widest})"


def _is_int8(bundle: Bundle) -> bool:
    import onnx

    return any(node.op_type == "MatMulInteger" for node in onnx.load(bundle.graph).graph.node)


def tolerance_for(bundle: Bundle, inference_name: str, runtime: str) -> Tolerance:
    """Between that inference and this process's own. A runtime that is not known counts as another."""
    import onnxruntime

    if inference_name == HALF_PRECISION:
        return _OTHER_PRECISION
    is_same = runtime_here(onnxruntime.__version__) in runtime
    return USUAL if is_same or not _is_int8(bundle) else _OTHER_RUNTIME
