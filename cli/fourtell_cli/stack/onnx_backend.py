"""Runs inside Triton as its `onnxruntime` backend, which NVIDIA's wheel lacks and its image has built in."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        config = json.loads(args["model_config"])
        self._inputs = [tensor["name"] for tensor in config["input"]]
        self._output = config["output"][0]["name"]
        options = onnxruntime.SessionOptions()
        threads = config["parameters"].get("intra_op_thread_count", {"string_value": "1"})
        options.intra_op_num_threads = int(threads["string_value"])
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = False
        graph = Path(args["model_repository"], args["model_version"], "model.onnx")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> list[Any]:
        """Requests of equal shape run as one. A failure is told to the callers that it concerns."""
        inputs = [
            [triton.get_input_tensor_by_name(request, name).as_numpy() for name in self._inputs] for request in requests
        ]
        by_shape = defaultdict(list)
        for position, tensors in enumerate(inputs):
            by_shape[tuple(tensor.shape[1:] for tensor in tensors)].append(position)
        responses: dict[int, Any] = {}
        for positions in by_shape.values():
            responses.update(zip(positions, self._run([inputs[position] for position in positions]), strict=True))
        return [responses[position] for position in range(len(requests))]

    def _run(self, inputs: list[list[np.ndarray]]) -> list[Any]:
        sizes = [len(tensors[0]) for tensors in inputs]
        try:
            joined = dict(zip(self._inputs, map(np.concatenate, zip(*inputs, strict=True)), strict=True))
            (scores,) = self._session.run([self._output], joined)
            if len(scores) != sum(sizes):
                raise ValueError(f"the graph gave {len(scores)} rows for {sum(sizes)}")
        except Exception as error:
            return [triton.InferenceResponse(error=triton.TritonError(str(error))) for _ in inputs]
        parts = np.split(scores, np.cumsum(sizes)[:-1])
        return [triton.InferenceResponse([triton.Tensor(self._output, part)]) for part in parts]
