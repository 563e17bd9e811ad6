"""A bundle's graph in half precision, for a GPU. CUDA has no kernels for the int8 operators that the CPU runs."""

from pathlib import Path

import onnx
from onnx import numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

_INT8 = ".int8"


def _without_int8(graph: onnx.GraphProto) -> None:
    """Undoes `fourtell.offline.training.quantise`, by the names that it gives."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    replacements = {}
    for node in graph.node:
        if node.op_type in ("MatMulInteger", "Gather") and any(name.endswith(_INT8) for name in node.input):
            inputs = [name.removesuffix(_INT8) for name in node.input[:2]]
            out = node.output[0].rpartition(".")[0]
            replacements[out] = onnx.helper.make_node(node.op_type.removesuffix("Integer"), inputs, [out])
    for name in [name.removesuffix(_INT8) for name in tensors if name.endswith(_INT8)]:
        values = numpy_helper.to_array(tensors[name + _INT8]) * numpy_helper.to_array(tensors[f"{name}.scale"])
        tensors[name] = numpy_helper.from_array(values, name)
    needed, nodes = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            nodes.append(replacements.get(node.output[0], node))
            needed.update(nodes[-1].input)
    used = [tensor for name, tensor in tensors.items() if name in needed]
    graph.CopyFrom(onnx.helper.make_graph(nodes[::-1], graph.name, graph.input, graph.output, used))


def half_precision(path: Path) -> bytes:
    """Inputs and outputs keep their types."""
    model = onnx.load(path)
    _without_int8(model.graph)
    converted = OnnxModel(convert_float_to_float16(model, keep_io_types=True))
    converted.topological_sort()
    return converted.model.SerializeToString()
