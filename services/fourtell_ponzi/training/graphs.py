"""Joins several exported models into one ONNX graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper, parser

from fourtell.inference.bundle import OUTPUT
from fourtell.offline.training.export import OPSET


def save_joined(
    path: Path, inputs: str, program: str, parts: Mapping[str, onnx.ModelProto], constants: Mapping[str, np.ndarray]
) -> None:
    """`program` is in ONNX's text syntax, in which `out = NAME(in)` runs the part of that name."""
    graph = parser.parse_graph(f"ponzi ({inputs}) => (float[N, 2] {OUTPUT}) {{{program}}}")
    nodes = [
        inner for node in graph.node for inner in (_inlined(node, parts, graph) if node.op_type in parts else [node])
    ]
    joined = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    joined.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 1)]
    model = helper.make_model(joined, opset_imports=opsets, ir_version=8)
    onnx.checker.check_model(model)
    onnx.save(model, path)


def _inlined(
    call: onnx.NodeProto, parts: Mapping[str, onnx.ModelProto], into: onnx.GraphProto
) -> Sequence[onnx.NodeProto]:
    part = compose.add_prefix_graph(parts[call.op_type].graph, f"{call.op_type}/")
    into.initializer.extend(part.initializer)
    return [
        helper.make_node("Identity", call.input, [part.input[0].name]),
        *part.node,
        helper.make_node("Identity", [part.output[0].name], call.output),
    ]
