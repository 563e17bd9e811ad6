"""Makes a transformer's graph skip padding, which is a fifth of a short text's width.

All but attention works on each token alone, so those steps get one row for each real token of the batch.
"""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.helper import make_node

from fourtell.inference.base import Tensors

# Ends the name of a tensor of shape [real token, feature].
PACKED = ".packed"
_MASK = "attention_mask"
_TOKEN_BY_TOKEN = ("Add", "Div", "Erf", "LayerNormalization", "Mul", "Pow", "Relu", "Tanh")
_CONSTANTS = {"p.zero": 0, "p.one": [1], "p.flat": [-1], "p.end": [2**62]}
# Gives `p.real`, the [text, place] of each real token, and `p.rows`, each place's row. Padding repeats a real one.
_PLACES = [
    make_node("Reshape", [_MASK, "p.flat"], ["p.mask"]),
    make_node("Slice", ["p.mask", "p.one", "p.end"], ["p.rest"]),
    # Triton warms a model up with nothing but padding.
    make_node("Concat", ["p.one", "p.rest"], ["p.kept"], axis=0),
    make_node("CumSum", ["p.kept", "p.zero"], ["p.counts"]),
    make_node("Sub", ["p.counts", "p.one"], ["p.flat_rows"]),
    make_node("Shape", [_MASK], ["p.shape"]),
    make_node("Reshape", ["p.flat_rows", "p.shape"], ["p.rows"]),
    make_node("Reshape", ["p.kept", "p.shape"], ["p.grid"]),
    make_node("NonZero", ["p.grid"], ["p.axes"]),
    make_node("Transpose", ["p.axes"], ["p.real"]),
]


def _shapes(model: onnx.ModelProto, sample: Tensors) -> dict[str, tuple[int, ...]]:
    """Found by running it, since an exported graph computes its shapes as it goes."""
    traced = onnx.ModelProto()
    traced.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output]
    del traced.graph.output[:]
    traced.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    values = onnxruntime.InferenceSession(traced.SerializeToString()).run(names, dict(sample))
    stored = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
    return stored | {name: value.shape for name, value in zip(names, values, strict=True)}


def pack_tokens(model: onnx.ModelProto, sample: Tensors) -> None:
    """In place. `sample` is a batch of texts."""
    graph, sample = model.graph, {name: tensor[:3] for name, tensor in sample.items()}
    shapes, weights = _shapes(model, sample), {tensor.name for tensor in graph.initializer}
    by_token = {name for name, shape in shapes.items() if shape[:-1] == sample[_MASK].shape and shape[-1] > 1}
    nodes, packed, only_packed = list(_PLACES), set[str](), set[str]()

    def can_pack(node: onnx.NodeProto) -> bool:
        if node.op_type == "MatMul":
            return node.input[0] in by_token and node.input[1] in weights
        fits = all(name in by_token or len(shapes.get(name, (0, 0))) <= 1 for name in node.input)
        return node.op_type in _TOKEN_BY_TOKEN and fits and not packed.isdisjoint(node.input)

    for node in graph.node:
        if can_pack(node):
            for name in sorted(by_token.intersection(node.input) - packed):
                nodes.append(make_node("GatherND", [name, "p.real"], [name + PACKED]))
            packed.update(by_token.intersection(node.input), node.output)
            only_packed.update(node.output)
            for names in (node.input, node.output):
                names[:] = [name + PACKED if name in packed else name for name in names]
        else:
            for name in sorted(only_packed.intersection(node.input)):
                nodes.append(make_node("Gather", [name + PACKED, "p.rows"], [name]))
                only_packed.remove(name)
        nodes.append(node)
    constants = [numpy_helper.from_array(np.array(value, np.int64), name) for name, value in _CONSTANTS.items()]
    graph.CopyFrom(
        onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, [*graph.initializer, *constants])
    )
