"""Tokenises cleaned text into windows, and pads windows into tensors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from fourtell.inference.base import WIDTHS
from fourtell.text.handling import TextHandling

TOKENIZER = "tokenizer.json"
_TEXT_TOKENS = 96
# What the widest tensor holds beside a pair's special tokens, of which RoBERTa has four.
_PAIR_TOKENS = WIDTHS[-1] - 4
_TOKENS_PER_BATCH = 2048
# From this many texts on, the tokenizer's thread pool is worth waking.
_MANY_TEXTS = 2000


@dataclass(frozen=True)
class Window:
    """As much of a text as a model reads at once, with the text's context."""

    text_index: int
    ids: list[int]
    type_ids: list[int]
    # The characters of the text that it covers.
    span: slice


class Encoder:
    """The tokenizer of the bundle in `folder`."""

    def __init__(self, folder: Path, handling: TextHandling | None = None) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._context_tokens = (handling or TextHandling()).context_tokens
        self._pad_id = (self._tokenizer.padding or {"pad_id": 0})["pad_id"]
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def windows(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> list[Window]:
        """One window or more for each text. The end of a text's context is the second segment of each."""
        windows = []
        for index, tokens in enumerate(self._tokenise(texts)):
            parts, context = _equal_parts(tokens), None
            if contexts and contexts[index]:
                (context,) = self._tokenise([contexts[index]])
                context.truncate(min(self._context_tokens, _PAIR_TOKENS - len(parts[0])), direction="left")
            for part in parts:
                joined = self._tokenizer.post_process(part, context)
                second = len(joined) - len(part) - 2 if context else 0
                offsets = part.offsets
                span = slice(offsets[0][0], offsets[-1][1]) if offsets else slice(0)
                windows.append(Window(index, joined.ids, [0] * (len(joined) - second) + [1] * second, span))
        return windows

    def tensors(self, windows: Sequence[Window], width: int | None = None) -> dict[str, np.ndarray]:
        """The windows padded to `width`, or to the longest of them."""
        shape = (len(windows), width or max(len(window.ids) for window in windows))
        ids = np.full(shape, self._pad_id, np.int64)
        types, mask = np.zeros_like(ids), np.zeros_like(ids)
        for row, window in enumerate(windows):
            ids[row, : len(window.ids)] = window.ids
            types[row, : len(window.ids)] = window.type_ids
            mask[row, : len(window.ids)] = 1
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}

    def batches(
        self, windows: Sequence[Window], tokens: int = _TOKENS_PER_BATCH
    ) -> Iterator[tuple[list[int], dict[str, np.ndarray]]]:
        """Batches of at most `tokens` tokens: the positions of their windows, and their tensors."""
        # A window's width depends on that window alone, so its batch mates cannot move its score.
        by_width = defaultdict(list)
        for position, window in enumerate(windows):
            by_width[next(width for width in WIDTHS if width >= len(window.ids))].append(position)
        for width, positions in by_width.items():
            size = tokens // width
            for start in range(0, len(positions), size):
                chosen = positions[start : start + size]
                yield chosen, self.tensors([windows[position] for position in chosen], width)

    def _tokenise(self, texts: Sequence[str]) -> list[Encoding]:
        if len(texts) >= _MANY_TEXTS:
            return self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [self._tokenizer.encode(text, add_special_tokens=False) for text in texts]


def _equal_parts(tokens: Encoding) -> list[Encoding]:
    """Splits a long text evenly, so that its last window is never a stray word or two."""
    if len(tokens) <= _TEXT_TOKENS:
        return [tokens]
    tokens.truncate(ceil(len(tokens) / ceil(len(tokens) / _TEXT_TOKENS)))
    return [tokens, *tokens.overflowing]
