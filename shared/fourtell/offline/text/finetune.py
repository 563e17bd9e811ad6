"""Fine-tunes a pretrained encoder as a classifier, perhaps by distilling a teacher, and exports it as an int8 graph."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import orjson
import torch
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt

from fourtell.errors import InvalidInput, SetupError
from fourtell.inference.bundle import GRAPH, Bundle
from fourtell.inference.local import LocalInference
from fourtell.inference.model import Model
from fourtell.offline.text.examples import Example
from fourtell.offline.text.network import Network, Windows, save_tokenizer
from fourtell.offline.text.unlabelled import Files
from fourtell.offline.training.export import export_network
from fourtell.offline.training.quantise import quantise
from fourtell.progress import note, progress
from fourtell.text.classifier import TextClassifier
from fourtell.text.encoder import Encoder
from fourtell.text.handling import TextHandling

# For `train --tune`.
SEARCH = {"epochs": (2, 5), "learning_rate": (2e-5, 3e-4)}
_SMOOTHING = 0.05
_MAX_MEAN_INT8_GAP = 0.03
# How a `teacher_encoder` is fine-tuned.
_TEACHER_EPOCHS, _TEACHER_BATCH, _TEACHER_LEARNING_RATE = 2, 96, 2.5e-5
# Of a labelled example's target, the share that is the teacher's answer. It softens wrong labels.
_TEACHER_SHARE = 0.5


class FinetuneOptions(BaseModel, extra="forbid"):
    # A Hugging Face name, or a folder.
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: NonNegativeInt = 3
    learning_rate: PositiveFloat = 1.2e-4
    batch_size: PositiveInt = 32
    # These two make a large encoder cheaper: keep only its first `layers`, and leave the lowest as they are.
    layers: PositiveInt | None = None
    frozen_layers: NonNegativeInt = 0
    # RoBERTa loses too much as int8.
    int8: bool = True
    # At 1, each epoch draws as many rows from a small file as from a large one. At 0, it draws each row once.
    balance: float = Field(default=0.4, ge=0, le=1)
    # A teacher is a trained bundle, or a larger encoder that is first fine-tuned on the same files.
    teacher: Path | None = None
    teacher_encoder: str | None = None
    # A folder that keeps such a teacher's answers, so that another student of the same texts need not train it again.
    teacher_cache: Path | None = None
    # It labels at most `teacher_texts` from these files, and this many edited copies of texts.
    unlabelled: Files = ()
    teacher_texts: PositiveInt = 20_000
    variants: NonNegativeInt = 0
    # After `epochs` on the labelled rows alone come these, on the teacher's texts too.
    teacher_epochs: PositiveInt = 2

    @property
    def has_teacher(self) -> bool:
        return bool(self.teacher or self.teacher_encoder)

    def checked(self) -> Self:
        if self.teacher and self.teacher_encoder:
            raise InvalidInput("--set teacher and --set teacher_encoder: choose one")
        if not self.has_teacher and (self.unlabelled or self.variants):
            raise InvalidInput("--set unlabelled and --set variants need --set teacher or --set teacher_encoder")
        if not (self.has_teacher or self.epochs):
            raise InvalidInput("--set epochs: must be 1 or more, unless there is a teacher")
        return self


@dataclass(frozen=True)
class TrainingSet:
    """Examples in the form that the model reads."""

    classes: int
    handling: TextHandling
    # Those without a label are for the teacher.
    train: Sequence[Example]
    validation: Sequence[Example]

    @property
    def labelled(self) -> list[Example]:
        return [example for example in self.train if example.label is not None]

    def targets(self, examples: Sequence[Example]) -> np.ndarray:
        """Smoothed one-hot rows, and zeros where there is no label."""
        rows = np.vstack([np.eye(self.classes) * (1 - _SMOOTHING) + _SMOOTHING / self.classes, np.zeros(self.classes)])
        return rows[[-1 if example.label is None else example.label for example in examples]]


@dataclass(frozen=True)
class Finetuned:
    # Uncalibrated probabilities of the exported graph on the validation examples.
    raw: np.ndarray
    # How far those are from the trainer's own, on average.
    export_gap: float
    # For the model card.
    notes: list[str]


def bundle_answers(teacher: Bundle, examples: Sequence[Example]) -> np.ndarray:
    """A trained bundle's calibrated probabilities for each example."""
    handling = TextHandling.model_validate(teacher.manifest.settings)
    model = Model(teacher, LocalInference(teacher.graph, threads=0))
    classifier = TextClassifier(Encoder(teacher.path, handling), model.probabilities)
    chunks = [examples[start : start + 1000] for start in range(0, len(examples), 1000)]
    return np.concatenate(
        [
            classifier.mean_probabilities(
                [handling.clean(each.text) for each in chunk], [handling.clean(each.context) for each in chunk]
            )
            for chunk in progress(chunks, "Asking the teacher")
        ]
    )


def encoder_answers(name: str, data: TrainingSet, seed: int) -> np.ndarray:
    """Fine-tunes a large encoder on the labelled rows, and gives its probabilities for every training example."""
    note(f"Training the teacher, {name}")
    torch.manual_seed(seed)
    rng, labelled = np.random.default_rng(seed), data.labelled
    tokenizer, network = Network.pretrained(name, data.classes)
    network.encoder.get_input_embeddings().requires_grad_(False)
    with tempfile.TemporaryDirectory() as folder:
        encoder = save_tokenizer(tokenizer, Path(folder), data.handling)
    windows, weights = Windows(encoder, labelled), np.array([example.weight for example in labelled])
    epochs = [windows.batches(weights, _TEACHER_BATCH, rng) for _ in range(_TEACHER_EPOCHS)]
    network.fit(windows, data.targets(labelled), epochs, _TEACHER_LEARNING_RATE)
    return network.predict(Windows(encoder, data.train)).astype(np.float32)


def _cached_answers(name: str, data: TrainingSet, seed: int, cache: Path | None) -> np.ndarray:
    if not cache:
        return encoder_answers(name, data, seed)
    rows = [(each.text, each.context, each.label, round(each.weight, 6)) for each in data.train]
    digest = hashlib.sha256(orjson.dumps([name, seed, data.handling.model_dump(), rows])).hexdigest()
    path = cache / f"{digest[:16]}.npy"
    if not path.exists():
        answers = encoder_answers(name, data, seed)
        cache.mkdir(parents=True, exist_ok=True)
        np.save(partial := path.with_suffix(".partial.npy"), answers)
        partial.replace(path)
    return np.load(path)


def train_network(
    data: TrainingSet, answers: np.ndarray | None, options: FinetuneOptions, seed: int, folder: Path
) -> tuple[Network, Encoder]:
    """Writes the tokenizer into `folder`. `answers` are the teacher's, for each training example."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    tokenizer, network = Network.pretrained(options.encoder, data.classes, options.layers)
    # With few texts, frozen word vectors keep unseen words beside their neighbours. A teacher supplies many.
    network.encoder.get_input_embeddings().requires_grad_(answers is not None)
    if options.frozen_layers:
        network.encoder.embeddings.requires_grad_(False)
        network.encoder.encoder.layer[: options.frozen_layers].requires_grad_(False)
    encoder = save_tokenizer(tokenizer, folder, data.handling)
    windows, targets = Windows(encoder, data.train), data.targets(data.train)
    weights, has_label = np.array([example.weight for example in data.train]), targets.sum(axis=1) > 0
    epochs = [windows.batches(weights * has_label, options.batch_size, rng) for _ in range(options.epochs)]
    if answers is not None:
        targets = np.where(has_label[:, None], targets + _TEACHER_SHARE * (answers - targets), answers)
        epochs += [windows.batches(weights, options.batch_size, rng) for _ in range(options.teacher_epochs)]
    network.fit(windows, targets, epochs, options.learning_rate)
    return network, encoder


def _export(network: Network, encoder: Encoder, validation: Sequence[Example], int8: bool, graph: Path) -> np.ndarray:
    """Writes the graph, and gives its probabilities for the validation examples."""
    texts, contexts = [example.text for example in validation], [example.context for example in validation]
    sample = encoder.windows(texts[:32], contexts[:32])
    tensors = encoder.tensors(sample, max(len(window.ids) for window in sample) + 1)
    network.encoder.set_attn_implementation("eager")
    export_network(network, tensors, graph, varying_width=True)
    if int8:
        quantise(graph, tensors)
    exported = TextClassifier(encoder, LocalInference(graph, torch.get_num_threads()).run)
    return exported.mean_probabilities(texts, contexts)


def finetune(data: TrainingSet, teacher: Bundle | None, options: FinetuneOptions, seed: int, folder: Path) -> Finetuned:
    """Writes a tokenizer and a graph into `folder`. `teacher` is the bundle that the options name."""
    notes, answers = [f"English only. Fine-tuned from {options.encoder}, whose own licence also applies."], None
    if teacher:
        answers = bundle_answers(teacher, data.train)
        sources = ", ".join(source.name for source in teacher.manifest.training_data) or "data that is not stated"
        origin = f"{teacher.manifest.settings.get('encoder', teacher.manifest.method)}, fine-tuned on {sources}"
    elif options.teacher_encoder:
        answers = _cached_answers(options.teacher_encoder, data, seed, options.teacher_cache)
        origin = f"{options.teacher_encoder}, fine-tuned on the same labelled rows"
    if answers is not None:
        notes.append(f"Its teacher was {origin}. Texts without labels were model-labelled by that teacher.")
    network, encoder = train_network(data, answers, options, seed, folder)
    trainers = network.predict(Windows(encoder, data.validation))
    raw = _export(network, encoder, data.validation, options.int8, folder / GRAPH)
    gap = float(np.abs(raw - trainers).mean())
    if options.int8 and gap > _MAX_MEAN_INT8_GAP:
        raise SetupError(f"the int8 graph differs from its trainer by {gap:.3f} on average: use --set int8=false")
    return Finetuned(raw, gap, notes)
