"""The part of a model that may change while it serves: a few named weights near the end of its graph."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from fourtell.inference.bundle import GRAPH, Bundle
from fourtell.offline.training.seal import seal
from fourtell.text.encoder import Encoder
from fourtell_sentiment.features import SentimentHandling
from fourtell_sentiment.passages import passages_about

Weights = dict[str, np.ndarray]
# In the manifest of an update: the version that its line of updates began from.
ADAPTED_FROM = "adapted_from"


class Learner(ABC):
    """Splits a model into a frozen part, which embeds texts, and an adapted part, which classifies the embeddings."""

    # The names of the weights that it changes.
    adapted: tuple[str, ...]

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self._encoder = bundle, Encoder(bundle.path)
        self._handling = SentimentHandling.model_validate(bundle.manifest.settings)
        model = onnx.load(bundle.graph)
        self._frozen_outputs = self.frozen_outputs(model.graph)
        self.stored: Weights = {
            each.name: numpy_helper.to_array(each) for each in model.graph.initializer if self.reads(each.name)
        }
        model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, self._frozen_outputs))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def reads(self, name: str) -> bool:
        """Whether the adapted part needs the weights of this name."""
        return name in self.adapted

    @abstractmethod
    def frozen_outputs(self, graph: onnx.GraphProto) -> list[str]:
        """The names of the tensors that the frozen part gives to the adapted part."""

    @abstractmethod
    def embed(self, texts: Sequence[Sequence[str]]) -> list[Any]:
        """The frozen part's output for each list of passages, which is the same for every update of this model."""

    @abstractmethod
    def uncalibrated(self, weights: Weights, embeddings: Sequence[Any]) -> np.ndarray:
        """The probabilities that the graph would give with these weights."""

    @abstractmethod
    def fit(self, weights: Weights, embeddings: Sequence[Any], labels: np.ndarray, rate: float) -> Weights:
        """`rate` is 1 in calm markets, and higher in volatile ones."""

    def passages(self, text: str, names: Sequence[str]) -> list[str]:
        """What this model reads of a text."""
        passages = passages_about(text, names, self._handling) or passages_about(text, (), self._handling)
        return [self._handling.model_input(passage.text) for passage in passages]

    def probabilities(self, weights: Weights, embeddings: Sequence[Any]) -> np.ndarray:
        return self.bundle.manifest.calibration.apply(self.uncalibrated(weights, embeddings))

    def run_frozen(self, texts: Sequence[Sequence[str]]) -> Iterator[tuple[int, list[np.ndarray]]]:
        """For each window: the text that it belongs to, and the frozen part's outputs without their padding."""
        owners = [number for number, passages in enumerate(texts) for _ in passages]
        windows = self._encoder.windows([passage for passages in texts for passage in passages])
        for positions, tensors in self._encoder.batches(windows):
            inputs = {spec.name: tensors[spec.name] for spec in self.bundle.manifest.inputs}
            outputs = self._session.run(self._frozen_outputs, inputs)
            for row, position in enumerate(positions):
                window = windows[position]
                unpadded = [each[row, : len(window.ids)] if each.ndim == 3 else each[row] for each in outputs]
                yield owners[window.text_index], unpadded

    def write(self, weights: Weights, folder: Path, figures: dict[str, float]) -> None:
        """A bundle that differs from this one in those weights alone."""
        for name in self.bundle.manifest.checksums.keys() - {GRAPH}:
            shutil.copyfile(self.bundle.path / name, folder / name)
        model = onnx.load(self.bundle.graph)
        for each in model.graph.initializer:
            if each.name in self.adapted:
                each.CopyFrom(numpy_helper.from_array(weights[each.name].astype(np.float32), each.name))
        onnx.save(model, folder / GRAPH)
        manifest = self.bundle.manifest.model_copy(deep=True)
        if ADAPTED_FROM not in manifest.settings:
            manifest.settings[ADAPTED_FROM] = self.bundle.version
            manifest.notes.append(f"Adapted from model {self.bundle.version} with labels from live traffic.")
        manifest.figures |= figures
        seal(folder, manifest, "fourtell adapt")
