"""The interface that both kinds of inference implement."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

Tensors = Mapping[str, np.ndarray]

# The most rows in one call: Triton's `max_batch_size`, and a bound on memory in process.
MAX_ROWS = 256
# Text is padded to one of a few widths, because Triton only merges requests of equal shape.
WIDTHS = (16, 24, 32, 48, 64, 96, 128)
# The name of inference that ran in process because Triton did not answer.
FALLBACK = "fallback"
# The name of inference on a GPU, with the graph in half precision.
HALF_PRECISION = "triton-fp16"


class Inference(Protocol):
    @property
    def name(self) -> str:
        """What ran the model. It is stored with each decision."""

    @property
    def runtime(self) -> str:
        """The software that did the arithmetic, with its version. It is stored too, for a replay to judge by."""

    def prepare(self) -> None:
        """Loads the model if it is not loaded. It is called repeatedly, so that a restarted server gets it again."""

    def run(self, inputs: Tensors) -> np.ndarray:
        """Raw class probabilities, a row for each input row."""
