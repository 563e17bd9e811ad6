"""A Triton model repository, generated from bundles."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.utils import np_to_triton_dtype

from fourtell.files import staged_folder
from fourtell.inference.base import MAX_ROWS, WIDTHS
from fourtell.inference.bundle import GRAPH, OUTPUT, Bundle, TensorSpec
from fourtell.signal import installed_signals

# By default a recent GPU multiplies fp32 matrices with 10 bits of mantissa, which would move a network's scores.
_WITHOUT_TF32 = {
    "execution_accelerators": {"gpu_execution_accelerator": [{"name": "cuda", "parameters": {"use_tf32": "0"}}]}
}


def _type(spec: TensorSpec) -> str:
    return f"TYPE_{np_to_triton_dtype(np.dtype(spec.dtype))}"


@dataclass(frozen=True)
class TritonModel:
    """A bundle as a model in Triton's repository."""

    bundle: Bundle
    on_gpu: bool = False
    threads: int = 1

    @classmethod
    def of(cls, bundle: Bundle, gpu: bool, threads: int = 1) -> "TritonModel":
        """Trees and SVMs stay on the CPU, since ONNX Runtime has no CUDA kernels for them."""
        if not gpu:
            return cls(bundle, threads=threads)
        import onnx

        return cls(bundle, not any(node.domain for node in onnx.load(bundle.graph).graph.node), threads)

    @property
    def is_half(self) -> bool:
        """Only text models. Others read raw amounts and seconds, which half precision cannot hold."""
        return self.on_gpu and all(spec.dtype == "int64" for spec in self.bundle.manifest.inputs)

    @property
    def name(self) -> str:
        return self.bundle.serving_name + ("_fp16" if self.is_half else "")

    def graph(self) -> bytes:
        if not self.is_half:
            return self.bundle.graph.read_bytes()
        from fourtell.inference.half import half_precision

        return half_precision(self.bundle.graph)

    def config(self) -> ModelConfig:
        manifest = self.bundle.manifest
        return ModelConfig(
            name=self.name,
            backend="onnxruntime",
            max_batch_size=MAX_ROWS,
            input=[{"name": spec.name, "data_type": _type(spec), "dims": spec.shape} for spec in manifest.inputs],
            output=[{"name": OUTPUT, "data_type": "TYPE_FP32", "dims": [len(manifest.labels)]}],
            # Merges calls that are already waiting, and never waits for more.
            dynamic_batching={"default_queue_policy": {"max_queue_size": 1024}},
            instance_group=[{"kind": "KIND_GPU" if self.on_gpu else "KIND_CPU", "count": 1}],
            parameters={
                # Unset, each model gets a spinning thread for every core of the node, whatever its pod may use.
                "intra_op_thread_count": {"string_value": str(self.threads)},
                # The arena would keep the memory of the largest batch for ever.
                "enable_mem_arena": {"string_value": "false"},
            },
            optimization=_WITHOUT_TF32 if self.on_gpu else None,
            model_warmup=self._warm_up() if self.on_gpu else [],
        )

    def _warm_up(self) -> list[dict[str, Any]]:
        """CUDA picks its kernels the first time that it meets each width."""
        specs = self.bundle.manifest.inputs
        return [
            {
                "name": f"width_{width}",
                "batch_size": 8,
                "inputs": {
                    spec.name: {
                        "data_type": _type(spec),
                        "dims": [width if size < 0 else size for size in spec.shape],
                        "zero_data": True,
                    }
                    for spec in specs
                },
            }
            for width in (WIDTHS if any(-1 in spec.shape for spec in specs) else WIDTHS[:1])
        ]


def write_repository(models: Collection[TritonModel], repository: Path) -> None:
    """Add a folder for each model. Folders that are there already, and may be in use, are left alone."""
    for model in models:
        if not (repository / model.name).exists():
            with suppress(FileExistsError), staged_folder(repository / model.name, replace=False) as folder:
                (folder / "config.pbtxt").write_text(text_format.MessageToString(model.config()))
                (folder / "1").mkdir()
                (folder / "1" / GRAPH).write_bytes(model.graph())


def remove_others(models: Collection[TritonModel], repository: Path) -> None:
    """Deletes the folders that Fourtell wrote for any other model. A server that polls then unloads them."""
    for signal_name in installed_signals():
        for folder in repository.glob(f"{signal_name}_{'[0-9a-f]' * 12}*"):
            if folder.name not in {model.name for model in models}:
                shutil.rmtree(folder)
