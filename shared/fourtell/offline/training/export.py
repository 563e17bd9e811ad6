"""Exports trained models as ONNX graphs, and checks that each graph scores as the model does."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx

from fourtell.errors import SetupError
from fourtell.inference.base import Tensors
from fourtell.inference.bundle import OUTPUT
from fourtell.inference.local import LocalInference
from fourtell.inference.model import run_in_chunks

if TYPE_CHECKING:
    import torch
    import xgboost

OPSET = 17


def check_graph(graph: Path, sample: Tensors, expected: np.ndarray, tolerance: float) -> None:
    gap = np.abs(run_in_chunks(LocalInference(graph), sample) - expected).max()
    if not gap <= tolerance:
        raise SetupError(f"the exported graph differs from its trainer by {gap:.2g} (allowed: {tolerance:g})")


def best_trees(booster: "xgboost.Booster") -> "xgboost.Booster":
    """The booster without the trees that were grown past its early stop."""
    best = booster.attr("best_iteration")
    return booster if best is None else booster[: int(best) + 1]


def booster_graph(booster: "xgboost.Booster", input_name: str) -> onnx.ModelProto:
    """A binary XGBoost model as a graph from `input_name` to two probabilities."""
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    shape = FloatTensorType([None, booster.num_features()])
    model = convert_xgboost(booster, "trees", initial_types=[(input_name, shape)], target_opset=15)
    model.graph.output.remove(next(output for output in model.graph.output if output.name != OUTPUT))
    return model


def export_booster(booster: "xgboost.Booster", input_name: str, sample: np.ndarray, graph: Path) -> None:
    onnx.save(booster_graph(booster, input_name), graph)
    # Missing values take their own branch, so check with each column blank too.
    blanked = np.resize(sample, (max(len(sample), sample.shape[1]), sample.shape[1])).astype(np.float32)
    blanked[np.arange(len(blanked)), np.arange(len(blanked)) % sample.shape[1]] = np.nan
    rows = np.concatenate([sample.astype(np.float32), blanked])
    positive = booster.inplace_predict(rows)
    check_graph(graph, {input_name: rows}, np.column_stack([1 - positive, positive]), 1e-5)


def export_network(network: "torch.nn.Module", sample: Tensors, graph: Path, *, varying_width: bool = False) -> None:
    """`network` takes `sample`'s tensors, in order, and returns class probabilities."""
    import torch

    arguments = tuple(torch.from_numpy(np.ascontiguousarray(tensor)) for tensor in sample.values())
    axes = {0: "batch", 1: "width"} if varying_width else {0: "batch"}
    network.cpu().eval()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        expected = network(*arguments).numpy()
        torch.onnx.export(
            network,
            tuple(argument[:2] for argument in arguments),
            graph,
            input_names=list(sample),
            output_names=[OUTPUT],
            dynamic_axes=dict.fromkeys(sample, axes) | {OUTPUT: {0: "batch"}},
            opset_version=OPSET,
            dynamo=False,
        )
    check_graph(graph, sample, expected, 1e-4)
