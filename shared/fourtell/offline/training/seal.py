"""Completes a trained folder into a bundle: the graph's inputs, the model card, checksums, the manifest."""

from pathlib import Path

import onnx
from onnx.helper import tensor_dtype_to_np_dtype

from fourtell.inference.bundle import GRAPH, MANIFEST, MODEL_CARD, Manifest, TensorSpec, checksum


def _inputs(graph: Path) -> list[TensorSpec]:
    return [
        TensorSpec(
            name=value.name,
            dtype=str(tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)),
            shape=[size.dim_value or -1 for size in value.type.tensor_type.shape.dim[1:]],
        )
        for value in onnx.load(graph).graph.input
    ]


def _model_card(manifest: Manifest, command: str) -> str:
    lines = [f"# {manifest.domain.capitalize()} model: {manifest.method}", ""]
    lines += [f"Labels: {', '.join(manifest.labels)}.", ""]
    lines += [f"{sentence}\n" for sentence in manifest.notes]
    lines += ["## Training data", "", "| File | Rows | Licence |", "| --- | --- | --- |"]
    lines += [f"| {source.name} | {source.rows:,} | {source.licence} |" for source in manifest.training_data]
    lines += ["", "## Measured in training", "", "| Measure | Value |", "| --- | --- |"]
    measured = manifest.figures | {f"threshold: {name}": value for name, value in manifest.thresholds.items()}
    for name, value in measured.items():
        if isinstance(value, int | float | str):
            lines.append(f"| {name} | {format(value, '.4g') if isinstance(value, float) else value} |")
    return "\n".join([*lines, "", "## To build it again", "", "```sh", command, "```", ""])


def seal(folder: Path, manifest: Manifest, command: str) -> None:
    """The card is for people and has no checksum, so editing it leaves the model's version as it is."""
    files = sorted(path for path in folder.iterdir() if path.name not in (MANIFEST, MODEL_CARD))
    manifest.inputs = _inputs(folder / GRAPH)
    manifest.checksums = {path.name: checksum(path) for path in files}
    (folder / MODEL_CARD).write_text(_model_card(manifest, command), encoding="utf-8")
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
