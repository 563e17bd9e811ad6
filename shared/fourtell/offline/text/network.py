"""A pretrained encoder with a classification head, and its training loop."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from fourtell.offline.text.examples import Example
from fourtell.offline.training.pretrained import load_pretrained
from fourtell.progress import note, progress
from fourtell.text.encoder import TOKENIZER, Encoder
from fourtell.text.handling import TextHandling

_PREDICTION_BATCH = 256


def training_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _mixed_precision() -> AbstractContextManager:
    """bfloat16 where the hardware has it, which makes training several times faster."""
    if training_device() == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def save_tokenizer(tokenizer: Any, folder: Path, handling: TextHandling | None = None) -> Encoder:
    """Writes a Hugging Face tokenizer into a bundle's folder, and gives the encoder that serving will have."""
    tokenizer.backend_tokenizer.enable_padding(pad_id=tokenizer.pad_token_id)
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    return Encoder(folder, handling)


class Windows:
    """Examples, tokenised once and kept on the training device. A long text has several windows."""

    def __init__(self, encoder: Encoder, examples: Sequence[Example]) -> None:
        windows = encoder.windows([each.text for each in examples], [each.context for each in examples])
        self.example_of = np.array([window.text_index for window in windows])
        self.lengths = np.array([len(window.ids) for window in windows])
        self._tensors = [
            torch.from_numpy(tensor).to(training_device(), torch.int32) for tensor in encoder.tensors(windows).values()
        ]

    def inputs(self, rows: np.ndarray) -> list[torch.Tensor]:
        chosen = torch.from_numpy(rows).to(training_device(), non_blocking=True)
        # A few widths keep the caches of matrix kernels small.
        width = -(-self.lengths[rows].max() // 4) * 4
        return [tensor[chosen, :width].long() for tensor in self._tensors]

    def batches(self, weights: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """One epoch's rows, in shuffled batches of similar length. Each example is drawn as often as its weight."""
        draws = np.floor(weights + rng.random(len(weights))).astype(int)
        rows = np.repeat(np.arange(len(self.lengths)), draws[self.example_of])
        # The jitter mixes sources, whose lengths differ, at the price of a little padding.
        rows = rows[np.argsort(self.lengths[rows] * rng.uniform(1, 1.25, len(rows)))]
        return [rows[start : start + size] for start in rng.permutation(np.arange(0, len(rows), size))]


class Network(torch.nn.Module):
    """The mean of the token vectors into one linear layer, which is how sentence encoders are pretrained."""

    def __init__(self, encoder: Any, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, classes)

    @classmethod
    def pretrained(cls, name: str, classes: int, layers: int | None = None) -> tuple[Any, "Network"]:
        """The encoder's tokenizer, and a network of its first `layers`."""
        # cuDNN's attention would be compiled again for each width of batch.
        torch.backends.cuda.enable_cudnn_sdp(False)
        depth: dict[str, Any] = {"num_hidden_layers": layers} if layers else {}
        tokenizer, encoder = load_pretrained(name, dtype=torch.float32, attention_probs_dropout_prob=0.0, **depth)
        return tokenizer, cls(encoder, classes)

    def logits(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: torch.Tensor
    ) -> torch.Tensor:
        segments = token_type_ids.clamp(max=self.encoder.config.type_vocab_size - 1)
        tokens = self.encoder(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=segments)[0]
        mask = attention_mask.unsqueeze(-1).to(tokens.dtype)
        return self.head((tokens * mask).sum(1) / mask.sum(1))

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.logits(*tensors).softmax(-1)

    def fit(
        self, windows: Windows, targets: np.ndarray, epochs: Sequence[Sequence[np.ndarray]], learning_rate: float
    ) -> None:
        """`targets` are each example's class probabilities, and `epochs` come from `Windows.batches`."""
        self.to(training_device()).train()
        by_window = torch.tensor(targets[windows.example_of], dtype=torch.float32, device=training_device())
        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(learned, learning_rate, betas=(0.9, 0.98), eps=1e-6, fused=True)
        steps = sum(map(len, epochs))
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 12, steps)
        for number, batches in enumerate(epochs, 1):
            losses = []
            for rows in progress(batches, f"Epoch {number} of {len(epochs)}"):
                wanted = by_window[torch.from_numpy(rows).to(training_device(), non_blocking=True)]
                with _mixed_precision():
                    loss = torch.nn.functional.cross_entropy(self.logits(*windows.inputs(rows)), wanted)
                loss.backward()
                torch.nn.utils.clip_grad_norm_(learned, 1.0)
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                losses.append(loss.detach())
            note(f"Epoch {number} of {len(epochs)}: loss {torch.stack(losses).mean():.4f}")

    def predict(self, windows: Windows) -> np.ndarray:
        """[example, class], where a long text has the mean of its windows."""
        self.to(training_device()).eval()
        order = np.argsort(windows.lengths)
        batches = np.split(order, range(_PREDICTION_BATCH, len(order), _PREDICTION_BATCH))
        with torch.no_grad(), _mixed_precision():
            logits = [self.logits(*windows.inputs(rows)) for rows in progress(batches, "Predicting")]
        sums = np.zeros((windows.example_of[-1] + 1, self.head.out_features))
        np.add.at(sums, windows.example_of[order], torch.cat(logits).float().softmax(-1).cpu().numpy())
        return sums / sums.sum(axis=1, keepdims=True)
