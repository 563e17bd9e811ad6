"""ONNX Runtime in this process."""

from pathlib import Path

import numpy as np
import onnxruntime

from fourtell.inference.base import Tensors
from fourtell.inference.bundle import OUTPUT
from fourtell.inference.tolerance import runtime_here


class LocalInference:
    name = "onnxruntime"
    runtime = runtime_here(onnxruntime.__version__)

    def __init__(self, graph: Path, threads: int = 1) -> None:
        """`threads` of 0 takes every core."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # The arena would keep the memory of the largest batch for ever.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def prepare(self) -> None:
        return

    def run(self, inputs: Tensors) -> np.ndarray:
        return self._session.run([OUTPUT], dict(inputs))[0]
