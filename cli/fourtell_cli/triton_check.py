"""`triton check`: runs made-up inputs on a Triton server and in process, and compares the answers and their speed."""

import itertools
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fourtell.errors import FourtellError
from fourtell.inference.base import Tensors
from fourtell.inference.bundle import Bundle, TensorSpec
from fourtell.inference.choice import in_process
from fourtell.inference.model import Model
from fourtell.inference.tolerance import USUAL, tolerance_for
from fourtell.inference.triton import TritonInference
from fourtell.settings import Settings

_TEXTS, _ROWS, _BATCH_ROWS = 96, 512, 64
# As several replicas would call, so that Triton has batches to merge.
_CALLERS = 4
# Mixed at random, these give the texts near a class boundary on which runtimes differ most. They are model-written.
_SENTENCES = (
    "Acme beats earnings estimates and raises its outlook.",
    "Shares jumped 12% on strong demand.",
    "Losses narrowed, though by less than analysts had hoped.",
    "Globex warns on profit and cuts 400 jobs.",
    "The regulator has opened an inquiry.",
    "Sales did not fall as much as feared.",
    "The annual meeting is on Tuesday.",
    "Oh great, another outage.",
    "Just what I needed today.",
    "Thanks, that really helped.",
    "Sure, that will work.",
    "I love waiting for an hour.",
)


@dataclass
class Check:
    has_passed: bool
    answers: dict[str, Any]
    speed: dict[str, Any] = field(default_factory=dict)


def _text_batches(bundle: Bundle, random: np.random.Generator) -> list[Tensors]:
    """Of every width, padded and batched as a service would."""
    from fourtell.text.encoder import Encoder

    encoder, lengths = Encoder(bundle.path), itertools.cycle((1, 1, 2, 2, 3, 4, 6, 9, 12))
    texts = [" ".join(random.permutation(_SENTENCES)[: next(lengths)]) for _ in range(_TEXTS)]
    contexts = [_SENTENCES[number % len(_SENTENCES)] if number % 4 == 0 else "" for number in range(_TEXTS)]
    return [tensors for _, tensors in encoder.batches(encoder.windows(texts, contexts))]


def _numbers(spec: TensorSpec, random: np.random.Generator) -> np.ndarray:
    """Floats span the sizes of shares, counts and amounts, and many are zero. An integer may be an index."""
    shape = [_BATCH_ROWS, *(16 if size < 0 else size for size in spec.shape)]
    if not spec.dtype.startswith("float"):
        return random.integers(2, size=shape)
    return random.lognormal(0, 3, shape) * (random.random(shape) < 0.6)


def sample_batches(bundle: Bundle) -> list[Tensors]:
    random, specs = np.random.default_rng(0), bundle.manifest.inputs
    if any(spec.name == "input_ids" for spec in specs):
        return _text_batches(bundle, random)
    return [{spec.name: _numbers(spec, random) for spec in specs} for _ in range(_ROWS // _BATCH_ROWS)]


def _first_row(batch: Tensors) -> Tensors:
    return {name: tensor[:1] for name, tensor in batch.items()}


def _lone_milliseconds(model: Model, batches: Sequence[Tensors], seconds: float) -> float:
    """The median for one row."""
    times, end = list[float](), time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        for row in map(_first_row, batches):
            began = time.perf_counter()
            model.probabilities(row)
            times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times), 2)


def _rows_a_second(model: Model, batches: Sequence[Tensors], seconds: float, callers: int) -> int:
    """Whole passes over the batches, so that every timing has the same mix of widths."""
    rows, began = 0, time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        while not rows or time.perf_counter() < began + seconds:
            rows += sum(map(len, pool.map(model.probabilities, batches)))
    return round(rows / (time.perf_counter() - began))


def _compare(served: Model, local: Model, batches: Sequence[Tensors]) -> Check:
    """Rounding goes both ways and is mostly small, so the mean difference must be far below the largest allowed."""
    # Lone rows too, since a server may run those another way.
    every = [*batches, *map(_first_row, batches)]
    theirs, ours = (np.concatenate([model.probabilities(batch) for batch in every]) for model in (served, local))
    differences = np.abs(theirs - ours).max(axis=1)
    tolerance = tolerance_for(served.bundle, served.inference.name, served.inference.runtime)
    has_passed = bool(differences.max() <= tolerance.limit and differences.mean() <= tolerance.limit / 15)
    result = "the same" if differences.max() <= USUAL.limit else "within tolerance"
    answers = {
        "result": result if has_passed else "DIFFERENT",
        "runtime": served.inference.runtime,
        "rows": len(differences),
        "largest_difference": float(differences.max()),
        "mean_difference": float(differences.mean()),
        "tolerance": tolerance.limit,
        "classes_changed": int((theirs.argmax(axis=1) != ours.argmax(axis=1)).sum()),
    }
    return Check(has_passed, answers)


def check_model(bundle: Bundle, settings: Settings, seconds: float) -> Check:
    """The model reaches the server as it would from a service."""
    served = Model(bundle, TritonInference(bundle, settings))
    local, batches = Model(bundle, in_process(bundle, settings.inference_threads)), sample_batches(bundle)
    named = {"model": bundle.serving_name}
    try:
        served.inference.prepare()
        check = _compare(served, local, batches)
        speed = {
            "one_row_ms": _lone_milliseconds(served, batches, seconds),
            "in_process_one_row_ms": _lone_milliseconds(local, batches, seconds),
            "rows_a_second": _rows_a_second(served, batches, seconds, _CALLERS),
            "in_process_rows_a_second": _rows_a_second(local, batches, seconds, 1),
        }
    except FourtellError as error:
        return Check(False, named | {"result": f"FAILED: {error}"})
    return Check(check.has_passed, named | check.answers, named | speed)
