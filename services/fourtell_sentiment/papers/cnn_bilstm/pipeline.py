"""Trains the network, unfreezing it in three phases, and exports it."""

import copy
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, PositiveFloat, PositiveInt
from torch.nn import functional

from fourtell.feature_store.features import DAY
from fourtell.inference.bundle import GRAPH, VALIDATION_LOSS, Manifest
from fourtell.inference.calibration import Calibration
from fourtell.offline.tables.table import Table
from fourtell.offline.text.examples import Example, labels_of, rows_by_source, split_examples
from fourtell.offline.text.network import training_device
from fourtell.offline.text.unlabelled import read_unlabelled
from fourtell.offline.training.export import export_network
from fourtell.offline.training.job import Job
from fourtell.progress import progress
from fourtell.text.clean import clean
from fourtell.text.encoder import Encoder
from fourtell.text.measures import text_profile
from fourtell_sentiment.adaptation.volatility import Volatility
from fourtell_sentiment.classifier import POLARITY
from fourtell_sentiment.constants import FEATURES_VERSION, LABELS
from fourtell_sentiment.examples import read_examples
from fourtell_sentiment.features import SentimentHandling, marked
from fourtell_sentiment.papers.cnn_bilstm.network import Network
from fourtell_sentiment.papers.cnn_bilstm.words import learn_words

# For `train --tune`.
SEARCH = {"epochs": (3, 12), "learning_rate": (3e-4, 5e-3), "extra_weight": (0.01, 0.5)}
_BATCH = 64
_URGENT = re.compile(r"!|\b(?:breaking|alert|urgent|just in|halt|crash|plung|plummet|tumbl|soar|surg|spik|emergenc)")


class Options(BaseModel, extra="forbid"):
    epochs: PositiveInt = 5
    learning_rate: PositiveFloat = 2e-3
    # Of the volatility and urgency losses, beside sentiment's.
    extra_weight: PositiveFloat = 0.1
    # More text for the word vectors.
    unlabelled: Path | None = None
    # A dated series. With it, and a `time` column, the volatility head learns.
    volatility: Path | None = None


@dataclass(frozen=True)
class Rows:
    examples: list[Example]
    # [example, (the next day's log volatility or NaN, urgency)]
    extra: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return labels_of(self.examples)


def times_by_text(tables: Sequence[Table]) -> dict[str, int]:
    pairs = (pair for table in tables for pair in zip(table.text("text"), table.times("time"), strict=True))
    return {clean(text): time for text, time in pairs if text and time is not None}


def rows_of(examples: Sequence[Example], times: dict[str, int], series: Volatility | None) -> Rows:
    extra = [
        (
            np.log(series.at(times[each.text] + 2 * DAY)) if series and each.text in times else np.nan,
            bool(_URGENT.search(each.text)),
        )
        for each in examples
    ]
    read = [Example(marked(each.text, [each.target]), each.label, each.source) for each in examples]
    return Rows(read, np.array(extra, np.float32))


def _batches(encoder: Encoder, rows: Rows, rng: random.Random) -> Iterator[tuple[list[int], list[torch.Tensor]]]:
    """Of each text's first window."""
    texts = [example.text for example in rows.examples]
    first = {window.text_index: window for window in reversed(encoder.windows(texts))}
    windows = sorted(first.values(), key=lambda window: len(window.ids) + 2 * rng.random())
    for start in rng.sample(starts := range(0, len(windows), _BATCH), len(starts)):
        chosen = windows[start : start + _BATCH]
        tensors = encoder.tensors(chosen)
        yield (
            [window.text_index for window in chosen],
            [torch.from_numpy(tensors[name]).to(training_device()) for name in ("input_ids", "attention_mask")],
        )


def predict(network: Network, encoder: Encoder, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities, and the two extra heads."""
    network.to(training_device()).eval()
    probabilities, extra = np.zeros((len(rows.examples), len(LABELS))), np.zeros((len(rows.examples), 2))
    with torch.no_grad():
        for at, inputs in _batches(encoder, rows, random.Random(0)):
            logits, heads = network.outputs(*inputs)
            probabilities[at], extra[at] = logits.softmax(dim=1).cpu().numpy(), heads.cpu().numpy()
    return probabilities, extra


def fit(network: Network, encoder: Encoder, train: Rows, validation: Rows, options: Options, seed: int) -> float:
    """Keeps the epoch with the least validation loss, and gives that loss."""
    rng, device = random.Random(seed), training_device()
    network.to(device)
    labels, targets = torch.from_numpy(train.labels).to(device), torch.from_numpy(train.extra).to(device)
    network.extra.bias.data[0] = targets[:, 0].nanmean().nan_to_num()
    optimiser = torch.optim.AdamW(network.parameters(), options.learning_rate, fused=True)
    best: tuple[float, dict] = (np.inf, {})
    for epoch in range(options.epochs):
        network.train().body.requires_grad_(epoch >= 1 or options.epochs < 3)
        network.body.words.requires_grad_(epoch >= 2)
        for at, inputs in progress(list(_batches(encoder, train, rng)), f"Epoch {epoch + 1} of {options.epochs}"):
            logits, heads = network.outputs(*inputs)
            known = ~targets[at, 0].isnan()
            extra = (heads[known, 0] - targets[at, 0][known]).square().sum() / len(at)
            extra = extra + functional.binary_cross_entropy_with_logits(heads[:, 1], targets[at, 1])
            (functional.cross_entropy(logits, labels[at]) + options.extra_weight * extra).backward()
            optimiser.step()
            optimiser.zero_grad()
        loss = Calibration().log_loss(predict(network, encoder, validation)[0], validation.labels)
        if loss < best[0]:
            best = (loss, copy.deepcopy(network.state_dict()))
    network.load_state_dict(best[1])
    return best[0]


def corpus_of(rows: Sequence[Rows], options: Options) -> list[str]:
    more = (each.text.lower() for each in read_unlabelled(options.unlabelled)) if options.unlabelled else ()
    return [*(example.text for each in rows for example in each.examples), *more]


def train(job: Job) -> Manifest:
    options = job.options(Options)
    torch.manual_seed(job.seed)
    splits = split_examples([example for table in job.tables for example in read_examples(table)], LABELS)
    series = Volatility.read(options.volatility) if options.volatility else None
    times = times_by_text(job.tables) if series else {}
    learned, validation = (rows_of(examples, times, series) for examples in (splits.train, splits.validation))
    network = Network(learn_words(corpus_of([learned], options), job.folder, job.seed))
    fit(network, encoder := Encoder(job.folder), learned, validation, options, job.seed)
    texts = [example.text for example in validation.examples]
    sample = encoder.tensors(encoder.windows(texts[:8]), 128)
    export_network(
        network,
        {name: sample[name] for name in ("input_ids", "attention_mask")},
        job.folder / GRAPH,
        varying_width=True,
    )
    raw = predict(network, encoder, validation)[0]
    calibration = Calibration.fit(raw, validation.labels)
    return Manifest(
        domain="sentiment",
        method="cnn-bilstm",
        features_version=FEATURES_VERSION,
        labels=LABELS,
        calibration=calibration,
        settings=SentimentHandling(
            reads_marks=any(each.target for each in splits.train), follows_articles=True
        ).model_dump(),
        training_data=rows_by_source(splits.train),
        notes=["English only. It knows only the words that it was trained on."],
        profile=text_profile(texts, calibration.apply(raw) @ POLARITY),
        figures={VALIDATION_LOSS: calibration.log_loss(raw, validation.labels)},
    )
