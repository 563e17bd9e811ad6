"""A model that is ready to score: a bundle, and the inference that runs its graph."""

from dataclasses import dataclass

import numpy as np

from fourtell.errors import FourtellError, SetupError
from fourtell.inference.base import MAX_ROWS, Inference, Tensors
from fourtell.inference.bundle import Bundle, Manifest
from fourtell.telemetry.stages import stage


def run_in_chunks(inference: Inference, inputs: Tensors, size: int = MAX_ROWS) -> np.ndarray:
    rows = len(next(iter(inputs.values())))
    chunks = ({name: tensor[start : start + size] for name, tensor in inputs.items()} for start in range(0, rows, size))
    return np.concatenate([inference.run(chunk) for chunk in chunks])


@dataclass(frozen=True)
class Model:
    bundle: Bundle
    inference: Inference

    @property
    def manifest(self) -> Manifest:
        return self.bundle.manifest

    def probabilities(self, inputs: Tensors) -> np.ndarray:
        """Calibrated probabilities in the manifest's label order. Inputs that the graph lacks are ignored."""
        wanted = {spec.name: np.asarray(inputs[spec.name], spec.dtype) for spec in self.manifest.inputs}
        rows = len(next(iter(wanted.values())))
        expected = (rows, len(self.manifest.labels))
        if rows == 0:
            return np.empty(expected)
        with stage("inference", {"fourtell.model": self.bundle.serving_name}):
            raw = run_in_chunks(self.inference, wanted)
        if raw.shape != expected:
            raise SetupError(
                f"model {self.bundle.serving_name} gave scores of shape {raw.shape}, and its manifest "
                f"promises {expected}"
            )
        if not np.isfinite(raw).all():
            raise FourtellError(f"model {self.bundle.serving_name} gave a score that is not a number")
        return self.manifest.calibration.apply(raw)

    def probability_of(self, label: str, inputs: Tensors) -> np.ndarray:
        return self.probabilities(inputs)[:, self.manifest.labels.index(label)]

    def probe(self) -> None:
        """Run one blank row. Raises unless a real call would be answered."""
        self.inference.prepare()
        self.probabilities(
            {
                spec.name: np.ones([1, *(16 if size < 0 else size for size in spec.shape)])
                for spec in self.manifest.inputs
            }
        )
