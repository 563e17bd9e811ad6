"""A Hugging Face sequence classifier as a text bundle's tokenizer and graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from fourtell.errors import InvalidInput, SetupError
from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.inference.local import LocalInference
from fourtell.offline.text.network import save_tokenizer
from fourtell.offline.training.export import export_network
from fourtell.offline.training.pretrained import load_pretrained
from fourtell.offline.training.quantise import quantise
from fourtell.text.handling import TextHandling

_SAMPLE = [
    "profits rose sharply after a record quarter",
    "shares fell as the company warned of losses and cut its dividend",
    "the board meets on tuesday",
    "oh great, another outage, just what i needed today",
    "sales were flat, and the outlook is unchanged from the one given in march",
]
_MAX_INT8_GAP = 0.05


class ImportOptions(BaseModel, extra="forbid"):
    # What the model's outputs mean, in its own order and with commas between, if its config does not say.
    labels: str = ""
    int8: bool = True


class _Imported(torch.nn.Module):
    def __init__(self, model: Any, order: np.ndarray) -> None:
        super().__init__()
        self.model, self._order = model, torch.from_numpy(order)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        """The context is masked out, since the model never learned to read one."""
        theirs = self.model(input_ids=ids, attention_mask=mask * (1 - types)).logits.softmax(-1)
        return (theirs[..., None] * self._order).sum(dim=1)


def _order(names: Sequence[str], labels: Sequence[str], words: Mapping[str, int]) -> np.ndarray:
    """A matrix from the model's outputs to our labels. Bare numbers are never taken for labels."""
    spelled = {word.replace("_", " "): number for word, number in words.items() if not word.isdigit()}
    numbers = [spelled.get(name.strip().lower().replace("_", " ").replace("-", " ")) for name in names]
    if None in numbers or not {0, len(labels) - 1} <= set(numbers):
        raise InvalidInput(
            f"the model calls its outputs {', '.join(names)}. Say what they mean, in that order, with "
            f"--set labels=A,B and these words: {', '.join(labels)}"
        )
    return np.eye(len(labels), dtype=np.float32)[np.array(numbers)]


def import_classifier(
    signal_name: str,
    features_version: int,
    source: str,
    labels: list[str],
    words: Mapping[str, int],
    handling: TextHandling,
    options: ImportOptions,
    folder: Path,
) -> Manifest:
    tokenizer, (model, loading) = load_pretrained(
        source,
        "AutoModelForSequenceClassification",
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
    )
    if loading["missing_keys"]:
        raise InvalidInput(f"{source} has no trained classification head; `train --set encoder=...` would fit one")
    names = (
        options.labels.split(",") if options.labels else [model.config.id2label[at] for at in range(model.num_labels)]
    )
    if len(names) != model.num_labels:
        raise InvalidInput(f"--set labels: the model has {model.num_labels} outputs")
    order = _order(names, labels, words)

    encoder = save_tokenizer(tokenizer, folder)
    sample = encoder.tensors(encoder.windows(_SAMPLE, ["acme"] + [""] * (len(_SAMPLE) - 1)), 48)
    export_network(_Imported(model, order), sample, folder / GRAPH, varying_width=True)
    if options.int8:
        exact = LocalInference(folder / GRAPH).run(sample)
        quantise(folder / GRAPH, sample)
        if (gap := np.abs(LocalInference(folder / GRAPH).run(sample) - exact).mean()) > _MAX_INT8_GAP:
            raise SetupError(f"as int8 the model's scores move by {gap:.2f} on average: use --set int8=false")
    notes = [
        f"Imported from {Path(source).name if Path(source).is_absolute() else source}, whose licence applies. "
        f"Its outputs, in order: {', '.join(names)}.",
        "It reads text without `context` or `entity`. It is not calibrated, and has no profile for drift.",
    ]
    notes += [f"It never says {label}." for label, outputs in zip(labels, order.T, strict=True) if not outputs.any()]
    return Manifest(
        domain=signal_name,
        method="imported",
        features_version=features_version,
        labels=labels,
        settings=handling.model_dump(),
        notes=notes,
    )
