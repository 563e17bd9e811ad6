"""What the neural methods share: scaling inside the graph, the training loop, and export."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from fourtell.inference.bundle import GRAPH
from fourtell.offline.training.export import export_network
from fourtell.progress import progress
from fourtell_card.inputs.spec import INPUT

Logits = Callable[[torch.Tensor], torch.Tensor]


class Scaler(torch.nn.Module):
    """(x - shift) / spread, with a missing value replaced by the training mean."""

    shift: torch.Tensor
    spread: torch.Tensor
    mean: torch.Tensor

    def __init__(self, values: np.ndarray, *, min_max: bool) -> None:
        super().__init__()
        known = np.ma.masked_invalid(values)
        shift = known.min(axis=0) if min_max else known.mean(axis=0)
        spread = known.max(axis=0) - shift if min_max else known.std(axis=0)
        for name, column in (("shift", shift), ("spread", spread + (spread == 0)), ("mean", known.mean(axis=0))):
            self.register_buffer(name, torch.tensor(column.filled(1), dtype=torch.float32))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (torch.where(values.isnan(), self.mean, values) - self.shift) / self.spread


def two_classes(fraud: torch.Tensor) -> torch.Tensor:
    return torch.stack([1 - fraud, fraud], dim=1)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Gradients that have decayed to denormal numbers would slow every step several times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        # It is the processor's mode, and so would change all other arithmetic in this thread.
        torch.set_flush_denormal(False)


@flushing_denormals()
def fit_batches(
    network: torch.nn.Module,
    inputs: np.ndarray,
    labels: np.ndarray,
    epochs: int,
    batch: int,
    description: str,
    *,
    anneal_from: float | None = None,
) -> None:
    """Adam on binary cross-entropy, at 0.001 or on a one-cycle schedule. `network` gives a logit for each row."""
    rows, targets = torch.from_numpy(inputs), torch.from_numpy(labels).float()
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    steps = epochs * -(-len(rows) // batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, anneal_from, steps + 1) if anneal_from else None
    network.train()
    for _ in progress(range(epochs), description):
        for chosen in torch.randperm(len(rows)).split(batch):
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(network(rows[chosen]), targets[chosen]).backward()
            optimiser.step()
            if schedule:
                schedule.step()
    network.eval()


def run(network: Logits, inputs: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        return torch.cat([network(chunk) for chunk in torch.from_numpy(inputs).split(4096)]).numpy()


def export(network: torch.nn.Module, sample: np.ndarray, folder: Path) -> None:
    """The check against the trainer includes a row with every value missing."""
    rows = np.concatenate([sample[:255], np.full_like(sample[:1], np.nan)])
    export_network(network, {INPUT: rows}, folder / GRAPH)
