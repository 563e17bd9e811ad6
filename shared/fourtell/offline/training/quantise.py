"""int8 for transformer graphs, with scores that do not depend on the batch.

ONNX Runtime's dynamic quantiser takes one scale for a whole batch of activations, so a text's score
moves with its batch mates. Here each token has its own scale. Only standard operators are used.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.helper import make_node

from fourtell.inference.base import Tensors
from fourtell.offline.training.packing import PACKED, pack_tokens

# CPUs without VNNI add pairs of products in 16 bits, which weights beyond this would overflow.
_WEIGHT_LIMIT = 63
_CONSTANTS = {"q.limit": np.float32(127), "q.tiny": np.float32(1e-12)}


def _to_int8(values: np.ndarray, axis: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(values).max(axis=axis, keepdims=True), 1e-12) / limit
    return np.round(values / scale).astype(np.int8), scale.astype(np.float32)


def _quantise_activation(name: str) -> list[onnx.NodeProto]:
    return [
        make_node("ReduceMax", [name], [f"{name}.max"], axes=[1], keepdims=0),
        make_node("ReduceMin", [name], [f"{name}.min"], axes=[1], keepdims=0),
        make_node("Neg", [f"{name}.min"], [f"{name}.depth"]),
        make_node("Max", [f"{name}.max", f"{name}.depth", "q.tiny"], [f"{name}.range"]),
        make_node("Div", [f"{name}.range", "q.limit"], [f"{name}.scale"]),
        make_node("QuantizeLinear", [name, f"{name}.scale", "q.zeros"], [f"{name}.int8"], axis=0),
    ]


def _int8_product(activation: str, weight: str, out: str) -> list[onnx.NodeProto]:
    return [
        make_node("MatMulInteger", [f"{activation}.int8", f"{weight}.int8", "q.zero"], [f"{out}.int32"]),
        make_node("DequantizeLinear", [f"{out}.int32", f"{activation}.scale"], [f"{out}.float"], axis=0),
        make_node("Mul", [f"{out}.float", f"{weight}.scale"], [out]),
    ]


def _int8_lookup(table: str, ids: str, out: str) -> list[onnx.NodeProto]:
    return [
        make_node("Gather", [f"{table}.int8", ids], [f"{out}.rows"]),
        make_node("Gather", [f"{table}.scale", ids], [f"{out}.row_scales"]),
        make_node("Cast", [f"{out}.rows"], [f"{out}.float"], to=TensorProto.FLOAT),
        make_node("Mul", [f"{out}.float", f"{out}.row_scales"], [out]),
    ]


def quantise(path: Path, sample: Tensors) -> None:
    """Rewrite the graph in place: weight matrices and embedding tables become int8, and padding is skipped."""
    model = onnx.load(path)
    pack_tokens(model, sample)
    graph = model.graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    added = {name: np.asarray(value) for name, value in _CONSTANTS.items()}
    added["q.zero"] = np.array(128, np.uint8)
    nodes: list[onnx.NodeProto] = []
    activations: set[str] = set()

    def convert(name: str, axis: int, limit: int) -> None:
        values = numpy_helper.to_array(matrices[name])
        added[f"{name}.int8"], added[f"{name}.scale"] = _to_int8(values, axis, limit)

    for node in graph.node:
        if node.op_type == "MatMul" and node.input[0].endswith(PACKED):
            if not activations:
                nodes.append(make_node("Shape", [node.input[0]], ["q.tokens"], end=1))
                nodes.append(make_node("Expand", ["q.zero", "q.tokens"], ["q.zeros"]))
            if node.input[0] not in activations:
                activations.add(node.input[0])
                nodes += _quantise_activation(node.input[0])
            convert(node.input[1], axis=0, limit=_WEIGHT_LIMIT)
            nodes += _int8_product(node.input[0], node.input[1], node.output[0])
        elif node.op_type == "Gather" and node.input[0] in matrices:
            convert(node.input[0], axis=1, limit=127)
            nodes += _int8_lookup(node.input[0], node.input[1], node.output[0])
        else:
            nodes.append(node)

    used = {name for node in nodes for name in node.input}
    tensors = [tensor for tensor in graph.initializer if tensor.name in used]
    tensors += [numpy_helper.from_array(values, name) for name, values in added.items()]
    model.graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    onnx.save(model, path)
