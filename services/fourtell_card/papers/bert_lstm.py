"""BERT-LSTM (Ndama, Ndama, Bensassi and En-Naimi, IJ-AI 15(1), 2026, doi 10.11591/ijai.v15.i1.pp788-797).

The frozen [CLS] vector of "merchant category", and the amount, go through a one-step LSTM.

Where the paper is silent: the amount is not scaled, SMOTE takes five neighbours, and a string that
training never saw gets the mean vector. Each string is embedded once, and the bundle holds the result,
so serving needs no BERT. Under the honest protocol, and for a bundle, the sample and SMOTE come from the
training period alone.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt

from fourtell.errors import InvalidInput
from fourtell.inference.bundle import Manifest
from fourtell.offline.training.job import Job
from fourtell.offline.training.pretrained import load_pretrained
from fourtell.progress import progress
from fourtell_card.inputs.matrix import InputBuilder, given_texts
from fourtell_card.inputs.spec import PAIR, InputSpec
from fourtell_card.papers import comparison
from fourtell_card.papers.samplers import minority_pairs
from fourtell_card.training import networks
from fourtell_card.training.dataset import DataOptions, Dataset, load_dataset
from fourtell_card.training.finish import finish, raw_scores
from fourtell_card.training.inputs import build_matrix

_PAPER = {"model": "paper", "accuracy": 0.9911, "precision": 0.9827, "recall": 1.0, "f1": 0.9913}
_HIDDEN, _MOST_STRINGS = 256, 20_000
# Small enough to stay in the CPU's cache. The gradient is still that of the whole batch.
_CHUNK = 512


class Options(DataOptions):
    encoder: str = "google-bert/bert-base-uncased"
    sample: PositiveInt = 100_000
    epochs: PositiveInt = 500


@dataclass(frozen=True)
class _Blends:
    """Rows as weighted pairs of strings. A SMOTE row lies between two; a real one is all its first."""

    strings: torch.Tensor
    weights: torch.Tensor
    amounts: torch.Tensor
    labels: torch.Tensor

    def take(self, rows: Any) -> "_Blends":
        return _Blends(*(column[rows] for column in vars(self).values()))


class OneStepLstm(torch.nn.Module):
    """An LSTM's first step from a zero state, in which the forget gate and the recurrent weights do nothing."""

    vectors: torch.Tensor

    def __init__(self, vectors: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.cat([vectors, vectors.mean(dim=0, keepdim=True)]))
        self.gates = torch.nn.Linear(vectors.shape[1] + 1, 3 * _HIDDEN)
        for parameter in self.gates.parameters():
            torch.nn.init.uniform_(parameter, -(_HIDDEN**-0.5), _HIDDEN**-0.5)
        self.head = torch.nn.Linear(_HIDDEN, 1)

    def projected(self) -> torch.Tensor:
        """The gates are linear, so each string goes through them once, rather than each row."""
        return torch.nn.functional.linear(self.vectors, self.gates.weight[:, :-1], self.gates.bias)

    def logits(self, from_strings: torch.Tensor, amounts: torch.Tensor) -> torch.Tensor:
        enter, cell, leave = torch.addmm(from_strings, amounts[:, None], self.gates.weight[:, -1][None]).chunk(3, dim=1)
        return self.head(leave.sigmoid() * (enter.sigmoid() * cell.tanh()).tanh())[:, 0]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        strings = torch.where(inputs[:, 0].isnan(), len(self.vectors) - 1, inputs[:, 0]).long()
        amounts = torch.where(inputs[:, 1].isnan(), 0, inputs[:, 1])
        return networks.two_classes(self.logits(self.projected()[strings], amounts).sigmoid())


def _embed(strings: list[str], name: str) -> torch.Tensor:
    tokenizer, bert = load_pretrained(name)
    with torch.no_grad():
        batches = (strings[start : start + 64] for start in progress(range(0, len(strings), 64), "Embedding"))
        return torch.cat(
            [bert(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))[0][:, 0] for batch in batches]
        )


def _balanced_sample(
    dataset: Dataset, rows: np.ndarray, options: Options, seed: int
) -> tuple[InputSpec, OneStepLstm, _Blends]:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    rows = rng.permutation(rows)[: options.sample]
    labels = dataset.labels(rows)
    strings = sorted({*given_texts(dataset.feature_batch.payments.take(rows), PAIR)} - {""})
    if not 0 < len(strings) <= _MOST_STRINGS or np.bincount(labels, minlength=2).min() < 2:
        raise InvalidInput(f"bert-lstm needs 1 to {_MOST_STRINGS:,} merchants, and both classes in its sample")
    input_spec = dataset.input_spec.model_copy(update={"inputs": [PAIR, "amount"], "vocabularies": {PAIR: strings}})
    network = OneStepLstm(_embed(strings, options.encoder))
    inputs = build_matrix(InputBuilder(input_spec, None), dataset.feature_batch, rows)
    string, amount = np.nan_to_num(inputs[:, 0], nan=len(strings)).astype(np.int64), inputs[:, 1]

    bases, neighbours = minority_pairs(
        lambda at: np.column_stack([network.vectors[string[at]], amount[at]]), labels, rng
    )
    pairs = np.column_stack([np.append(np.arange(len(rows)), ends) for ends in (bases, neighbours)])
    toward = np.append(np.zeros(len(rows)), rng.random(len(bases)))
    weights = np.column_stack([1 - toward, toward]).astype(np.float32)
    columns = (string[pairs], weights, (amount[pairs] * weights).sum(axis=1), labels[pairs[:, 0]].astype(np.float32))
    return input_spec, network, _Blends(*map(torch.from_numpy, columns))


def _blend_logits(network: OneStepLstm, projected: torch.Tensor, rows: _Blends) -> torch.Tensor:
    blended = torch.nn.functional.embedding_bag(rows.strings, projected, mode="sum", per_sample_weights=rows.weights)
    return network.logits(blended, rows.amounts)


@networks.flushing_denormals()
def _fit(network: OneStepLstm, rows: _Blends, epochs: int) -> None:
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    # Sorted by string, a chunk touches few of them.
    rows = rows.take(rows.strings[:, 0].argsort())
    chunks = []
    for start in range(0, len(rows.labels), _CHUNK):
        chunk = rows.take(slice(start, start + _CHUNK))
        used, numbers = chunk.strings.unique(return_inverse=True)
        chunks.append((used, _Blends(numbers, chunk.weights, chunk.amounts, chunk.labels)))
    for _ in progress(range(epochs), "Training"):
        optimiser.zero_grad()
        projected = network.projected()
        gradient = torch.zeros_like(projected)
        for used, chunk in chunks:
            part = projected.detach()[used].requires_grad_()
            losses = torch.nn.functional.binary_cross_entropy_with_logits(
                _blend_logits(network, part, chunk), chunk.labels, reduction="sum"
            )
            (losses / len(rows.labels)).backward()
            gradient[used] += part.grad  # type: ignore[arg-type]
        projected.backward(gradient)
        optimiser.step()


def _train_on_the_past(dataset: Dataset, options: Options, folder: Path, seed: int) -> InputSpec:
    input_spec, network, rows = _balanced_sample(dataset, dataset.train, options, seed)
    _fit(network, rows, options.epochs)
    networks.export(
        network, build_matrix(InputBuilder(input_spec, None), dataset.feature_batch, dataset.validation[:255]), folder
    )
    return input_spec


def train(job: Job) -> Manifest:
    options = job.options(Options)
    dataset = load_dataset(job.tables, options)
    return finish("bert-lstm", dataset, _train_on_the_past(dataset, options, job.folder, job.seed), job.folder)


def reproduce(job: Job, protocol: str) -> dict[str, Any]:
    options = job.options(Options)
    dataset = load_dataset(job.tables, options)
    if protocol == "honest":
        input_spec = _train_on_the_past(dataset, options, job.folder, job.seed)
        scores = (
            raw_scores(dataset, input_spec, job.folder, rows)[:, 1] for rows in (dataset.validation, dataset.test)
        )
        ours = comparison.measured_honestly("bert-lstm", dataset, *scores)
        return {"results": [_PAPER, ours, comparison.default_on_same_rows(dataset, job.seed)]}

    _, network, rows = _balanced_sample(dataset, np.flatnonzero(~np.isnan(dataset.true_labels)), options, job.seed)
    learned, tested = map(rows.take, comparison.random_fifth(len(rows.labels), np.random.default_rng(job.seed)))
    _fit(network, learned, options.epochs)
    with torch.no_grad():
        fraud = _blend_logits(network, network.projected(), tested).sigmoid().numpy()
    return {
        "caution": "SMOTE comes before the split, so half of the test rows are blends of training rows.",
        "results": [_PAPER, comparison.measured("bert-lstm", tested.labels.numpy().astype(int), fraud)],
    }
