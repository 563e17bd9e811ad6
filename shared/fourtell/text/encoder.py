"""Tokenises cleaned text into windows, and pads windows into tensors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from fourtell.inference.base import WIDTHS
from fourtell.text.handling import TextHandling

TOKENIZER = "tokenizer.json"
WINDOW_TOKENS = 96
# What the widest tensor holds beside a pair's special tokens, of which RoBERTa has four.
_PAIR_TOKENS = WIDTHS[-1] - 4
_CONTEXT_CHARACTERS = 16 * _PAIR_TOKENS
# A CPU runs larger batches no faster, and slower once they outgrow its cache.
_TOKENS_PER_BATCH = 512
# From this many texts on, the tokenizer's thread pool is worth waking.
_MANY_TEXTS = 2000


@dataclass(frozen=True)
class Window:
    """As much of a text as a model reads at once, with the text's context."""

    text_index: int
    ids: list[int]
    type_ids: list[int]
    # The part of the text that it covers.
    text: str

    @cached_property
    def tokens(self) -> tuple[int, ...]:
        """Equal for two windows that the model cannot tell apart."""
        return (*self.ids, sum(self.type_ids))


class Encoder:
    """The tokenizer of the bundle in `folder`."""

    def __init__(self, folder: Path, handling: TextHandling | None = None) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self.handling = handling or TextHandling()
        self._pad_id = (self._tokenizer.padding or {"pad_id": 0})["pad_id"]
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # How many special tokens come before a text.
        self._leading = self._tokenizer.encode("word").special_tokens_mask.index(0)
        self._plain_frame = self._frame("", _PAIR_TOKENS)

    def windows(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> list[Window]:
        """One window or more for each text. The end of a text's context is the second segment of each."""
        windows = []
        for index, tokens in enumerate(self._tokenise(texts)):
            ids, offsets = tokens.ids, tokens.offsets
            # A long text is split evenly, so that its last window is never a stray word or two.
            size = ceil(len(ids) / ceil(len(ids) / WINDOW_TOKENS)) if ids else 1
            context = contexts[index] if contexts else ""
            before, after, second = self._frame(context, _PAIR_TOKENS - size) if context else self._plain_frame
            for start in range(0, len(ids) or 1, size):
                joined, spans = before + ids[start : start + size] + after, offsets[start : start + size]
                text = texts[index][spans[0][0] : spans[-1][1]] if spans else ""
                windows.append(Window(index, joined, [0] * (len(joined) - second) + [1] * second, text))
        return windows

    def _frame(self, context: str, room: int) -> tuple[list[int], list[int], int]:
        """The ids that go before a text and after it, and how many of the last are the second segment."""
        # A context can be far longer than what is read of it.
        nothing, end = self._tokenise(["", context[-_CONTEXT_CHARACTERS:]])
        end.truncate(min(self.handling.context_tokens, room), direction="left")
        ids = self._tokenizer.post_process(nothing, end if context else None).ids
        return ids[: self._leading], ids[self._leading :], len(ids) - 2 if end else 0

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

    def batches(self, windows: Sequence[Window]) -> Iterator[tuple[list[int], dict[str, np.ndarray]]]:
        """For each batch, the positions of its windows, and their tensors."""
        # A window's width depends on that window alone, so its batch mates cannot move its score.
        by_width = defaultdict(list)
        for position, window in enumerate(windows):
            by_width[next(width for width in WIDTHS if width >= len(window.ids))].append(position)
        for width, positions in by_width.items():
            size = _TOKENS_PER_BATCH // width
            for start in range(0, len(positions), size):
                chosen = positions[start : start + size]
                yield chosen, self.tensors([windows[position] for position in chosen], width)

    def _tokenise(self, texts: Sequence[str]) -> list[Encoding]:
        if len(texts) >= _MANY_TEXTS:
            return self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [self._tokenizer.encode(text, add_special_tokens=False) for text in texts]
