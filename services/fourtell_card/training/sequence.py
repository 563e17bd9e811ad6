"""A GRU over each card's real history: its eight latest payments, oldest first, and then this one.

Each step is a payment's amount and its age. The last state joins the other features, the category and
the target encoding in a small network.
"""

import numpy as np
import torch
from pydantic import PositiveInt
from torch import nn

from fourtell.errors import InvalidInput
from fourtell.inference.bundle import Manifest
from fourtell.offline.training.job import Job
from fourtell_card.features.stored import RECENT
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS
from fourtell_card.training import networks
from fourtell_card.training.dataset import DataOptions, load_dataset
from fourtell_card.training.finish import finish
from fourtell_card.training.inputs import attribute_inputs, matrices

# For `train --tune`.
SEARCH = {"epochs": (3, 20)}
_STATE, _HIDDEN = 32, 96
_GOOD_ROWS = 200_000


class Options(DataOptions):
    epochs: PositiveInt = 8


def _squash(values: torch.Tensor) -> torch.Tensor:
    return torch.where(values < 0, -1.0, 1.0) * (values.abs() + 1).log()


class _Logits(nn.Module):
    def __init__(self, input_spec: InputSpec, inputs: np.ndarray) -> None:
        super().__init__()
        place = {name: column for column, name in enumerate(input_spec.inputs)}
        backs = [
            back for back in range(RECENT, 0, -1) if {f"amount_before_{back}", f"seconds_since_{back}"} <= place.keys()
        ]
        if not backs:
            raise InvalidInput("the sequence method needs cards that have several payments each")
        self._amounts = [*(place[f"amount_before_{back}"] for back in backs), place["amount"]]
        self._ages = [place[f"seconds_since_{back}"] for back in backs]
        words = {name: len(values) for name, values in input_spec.vocabularies.items() if name in place}
        self._words = [(place[name], count) for name, count in words.items()]
        self.scaler = networks.Scaler(
            _squash(torch.from_numpy(inputs[:: 1 + len(inputs) // 100_000])).numpy(), min_max=False
        )
        self.embeddings = nn.ModuleList(nn.Embedding(count + 1, 8) for count in words.values())
        self.gru = nn.GRU(3, _STATE, batch_first=True)
        width = _STATE + 2 * len(place) + 8 * len(words)
        self.head = nn.Sequential(
            nn.Linear(width, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        squashed, missing = _squash(inputs), inputs.isnan()
        known = torch.where(missing, 0, squashed)
        ages = torch.cat([known[:, self._ages], torch.zeros_like(known[:, :1])], dim=1)
        steps = torch.stack([known[:, self._amounts] / 2 - 2, ages / 4 - 2, missing[:, self._amounts].float()], dim=2)
        words = [
            embedding(torch.where(missing[:, column], count, inputs[:, column]).long())
            for embedding, (column, count) in zip(self.embeddings, self._words, strict=True)
        ]
        joined = [self.gru(steps)[0][:, -1], self.scaler(squashed).clamp(-8, 8), missing.float(), *words]
        return self.head(torch.cat(joined, dim=1))[:, 0]


class _Probabilities(nn.Module):
    def __init__(self, logits: _Logits) -> None:
        super().__init__()
        self.logits = logits

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return networks.two_classes(self.logits(inputs).sigmoid())


def train(job: Job) -> Manifest:
    options, rng = job.options(Options), np.random.default_rng(job.seed)
    torch.manual_seed(job.seed)
    dataset = load_dataset(job.tables, options)
    data = matrices(
        dataset, [*dataset.feature_names, "category", *ENCODED_INPUTS, *attribute_inputs(dataset)], job.folder, rng
    )
    # Leaving good payments out shifts the log-odds by a constant, which calibration takes back.
    rows = (data.train_labels == 1) | (rng.random(len(data.train)) < _GOOD_ROWS / len(data.train))
    network = _Logits(data.input_spec, data.train)
    networks.fit_batches(
        network, data.train[rows], data.train_labels[rows], options.epochs, 256, "Training", anneal_from=4e-3
    )
    networks.export(_Probabilities(network), data.validation, job.folder)
    return finish("sequence", dataset, data.input_spec, job.folder)
