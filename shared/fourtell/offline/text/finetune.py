"""Fine-tunes a pretrained encoder as a classifier, and exports it as an int8 graph."""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from pydantic import BaseModel, NonNegativeInt, PositiveFloat, PositiveInt

from fourtell.errors import InvalidInput, SetupError
from fourtell.inference.base import Tensors
from fourtell.inference.bundle import GRAPH
from fourtell.inference.local import LocalInference
from fourtell.offline.text.examples import Example
from fourtell.offline.training.export import export_network
from fourtell.offline.training.pretrained import load_pretrained
from fourtell.offline.training.quantise import quantise
from fourtell.progress import note, progress
from fourtell.text.encoder import TOKENIZER, Encoder
from fourtell.text.reading import read_texts

# For `train --tune`.
SEARCH = {"epochs": (2, 5), "learning_rate": (2e-5, 3e-4)}
_BATCH, _SMOOTHING = 32, 0.05
_MAX_MEAN_INT8_GAP = 0.03


class FinetuneOptions(BaseModel, extra="forbid"):
    # A Hugging Face name, or a folder.
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: NonNegativeInt = 3
    learning_rate: PositiveFloat = 1.2e-4
    # These two make a large encoder cheaper: keep only its first `layers`, and leave the lowest as they are.
    layers: PositiveInt | None = None
    frozen_layers: NonNegativeInt = 0
    # RoBERTa loses too much as int8, and a teacher has no need of it.
    int8: bool = True
    # A larger model's bundle. After `epochs` on the labels alone come `teacher_epochs` with texts that it labels.
    teacher: Path | None = None
    teacher_epochs: PositiveInt = 2
    teacher_texts: PositiveInt = 20_000

    @property
    def model_card_note(self) -> str:
        return f"English only. Fine-tuned from {self.encoder}, whose own licence also applies."


@dataclass(frozen=True)
class Finetuned:
    # Uncalibrated probabilities of the int8 graph on the validation examples.
    raw: np.ndarray
    # How far those are from the trainer's own, on average.
    int8_gap: float


class _Classifier(torch.nn.Module):
    """The mean of the token vectors into one linear layer, which is how sentence encoders are pretrained."""

    def __init__(self, encoder: Any, classes: int, frozen_layers: int) -> None:
        super().__init__()
        self.encoder = encoder
        # Frozen word vectors halve the optimiser's work, and keep unseen words beside their neighbours.
        self.encoder.get_input_embeddings().requires_grad_(False)
        if frozen_layers:
            self.encoder.embeddings.requires_grad_(False)
            self.encoder.encoder.layer[:frozen_layers].requires_grad_(False)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, classes)

    def logits(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: torch.Tensor
    ) -> torch.Tensor:
        segments = token_type_ids.clamp(max=self.encoder.config.type_vocab_size - 1)
        tokens = self.encoder(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=segments)[0]
        mask = attention_mask.unsqueeze(-1).to(tokens.dtype)
        return self.head((tokens * mask).sum(1) / mask.sum(1))

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.logits(*tensors).softmax(-1)

    def predict(self, tensors: Tensors) -> np.ndarray:
        with torch.no_grad():
            return self(*map(torch.from_numpy, tensors.values())).numpy()


def _target(example: Example, classes: int) -> np.ndarray:
    if example.target:
        return np.array(example.target)
    return np.eye(classes)[example.label] * (1 - _SMOOTHING) + _SMOOTHING / classes


def _batches(
    encoder: Encoder, examples: Sequence[Example], classes: int, rng: random.Random
) -> list[list[torch.Tensor]]:
    """Shuffled batches of similar length: inputs, then targets, then weights."""
    windows = encoder.windows([example.text for example in examples], [example.side for example in examples])
    # The jitter mixes sources, whose lengths differ, at the price of a little padding.
    windows.sort(key=lambda window: len(window.ids) + 3 * rng.random())
    batches = []
    for start in range(0, len(windows), _BATCH):
        chosen = windows[start : start + _BATCH]
        tensors = encoder.tensors(chosen, max(len(window.ids) for window in chosen))
        targets = torch.tensor(
            np.array([_target(examples[window.text_index], classes) for window in chosen], np.float32)
        )
        weights = torch.tensor([examples[window.text_index].weight for window in chosen])
        batches.append([*map(torch.from_numpy, tensors.values()), targets, weights])
    rng.shuffle(batches)
    return batches


def _fit(network: _Classifier, epochs: list[list[list[torch.Tensor]]], learning_rate: float) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network.to(device).train()
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learned, learning_rate, fused=True)
    steps = sum(map(len, epochs))
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 16, steps)
    for number, batches in enumerate(epochs, 1):
        total = 0.0
        for batch in progress(batches, f"Epoch {number} of {len(epochs)}"):
            *inputs, targets, weights = (tensor.to(device) for tensor in batch)
            losses = torch.nn.functional.cross_entropy(network.logits(*inputs), targets, reduction="none")
            loss = (losses * weights).mean()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(learned, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            total += loss.item()
        note(f"Epoch {number} of {len(epochs)}: loss {total / len(batches):.4f}")
    network.cpu().eval()


def finetune(
    draw_epoch: Callable[[random.Random, Sequence[Example]], Sequence[Example]],
    validation: Sequence[Example],
    classes: int,
    options: FinetuneOptions,
    seed: int,
    folder: Path,
    taught: Sequence[Example] = (),
) -> Finetuned:
    """Write a tokenizer and a graph into `folder`.

    `draw_epoch` may vary the examples between epochs, and is given that epoch's share of the `taught` ones.
    """
    if not options.epochs and not taught:
        raise InvalidInput("--set epochs: must be 1 or more, unless there is a teacher with texts to label")
    torch.manual_seed(seed)
    rng = random.Random(seed)
    depth: dict[str, Any] = {"num_hidden_layers": options.layers} if options.layers else {}
    tokenizer, pretrained = load_pretrained(
        options.encoder, attn_implementation="eager", attention_probs_dropout_prob=0.0, **depth
    )
    network = _Classifier(pretrained, classes, options.frozen_layers)
    tokenizer.backend_tokenizer.enable_padding(pad_id=tokenizer.pad_token_id)
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    encoder = Encoder(folder)

    shares = [taught[start :: options.teacher_epochs] for start in range(options.teacher_epochs)]
    stages = []
    for lesson in ([()] * options.epochs, shares if taught else []):
        if epochs := [_batches(encoder, draw_epoch(rng, share), classes, rng) for share in lesson]:
            _fit(network, epochs, options.learning_rate)
            stages.append(copy.deepcopy(network.state_dict()))
    # The mean of the weights before and after the teacher does better than either, and forgets less.
    network.load_state_dict({name: sum(stage[name] for stage in stages) / len(stages) for name in stages[0]})

    texts, sides = [example.text for example in validation], [example.side for example in validation]

    def read_with(predict: Callable[[Tensors], np.ndarray]) -> np.ndarray:
        return np.array([reading.mean() for reading in read_texts(encoder, predict, texts, sides)])

    sample = encoder.windows(texts[:32], sides[:32])
    tensors = encoder.tensors(sample, max(len(window.ids) for window in sample) + 1)
    export_network(network, tensors, folder / GRAPH, varying_width=True)
    if not options.int8:
        return Finetuned(read_with(LocalInference(folder / GRAPH, torch.get_num_threads()).run), 0.0)
    quantise(folder / GRAPH, tensors)
    raw = read_with(LocalInference(folder / GRAPH, torch.get_num_threads()).run)
    gap = float(np.abs(raw - read_with(network.predict)).mean())
    if gap > _MAX_MEAN_INT8_GAP:
        raise SetupError(f"the int8 graph differs from its trainer by {gap:.3f} on average: use --set int8=false")
    return Finetuned(raw, gap)
