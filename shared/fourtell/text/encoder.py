"""Cleaned text to tensors: whole texts in windows, padded to a few fixed widths."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from fourtell.inference.base import WIDTHS

TOKENIZER = "tokenizer.json"
_SIDE_TOKENS = 28
_TEXT_TOKENS = WIDTHS[-1] - _SIDE_TOKENS - 4


@dataclass(frozen=True)
class Window:
    text_index: int
    ids: list[int]
    type_ids: list[int]
    # The characters of the text that it covers.
    span: slice


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._pad_id = (self._tokenizer.padding or {"pad_id": 0})["pad_id"]
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def windows(self, texts: Sequence[str], sides: Sequence[str]) -> list[Window]:
        """One window or more for each text. A side text (context or entity) goes beside each, by its end."""
        windows = []
        for index, (text, side) in enumerate(zip(texts, sides, strict=True)):
            beside = self._tokens(side) if side else None
            if beside:
                beside.truncate(_SIDE_TOKENS, direction="left")
            for part in self._parts(text):
                joined = self._tokenizer.post_process(part, beside)
                second = len(joined) - len(part) - 2 if beside else 0
                span = slice(part.offsets[0][0], part.offsets[-1][1]) if len(part) else slice(0)
                windows.append(Window(index, joined.ids, [0] * (len(joined) - second) + [1] * second, span))
        return windows

    def tensors(self, windows: Sequence[Window], width: int) -> dict[str, np.ndarray]:
        ids = np.full((len(windows), width), self._pad_id, np.int64)
        types, mask = np.zeros_like(ids), np.zeros_like(ids)
        for row, window in enumerate(windows):
            ids[row, : len(window.ids)] = window.ids
            types[row, : len(window.ids)] = window.type_ids
            mask[row, : len(window.ids)] = 1
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}

    def batches(self, windows: Sequence[Window]) -> Iterator[tuple[list[int], dict[str, np.ndarray]]]:
        """Positions in `windows`, with their tensors. About 2,000 tokens a batch keeps memory small."""
        # A window's width depends on that window alone, so its batch mates cannot move its score.
        by_width = defaultdict(list)
        for position, window in enumerate(windows):
            by_width[next(width for width in WIDTHS if width >= len(window.ids))].append(position)
        for width, positions in by_width.items():
            size = 2048 // width
            for start in range(0, len(positions), size):
                chosen = positions[start : start + size]
                yield chosen, self.tensors([windows[position] for position in chosen], width)

    def _tokens(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _parts(self, text: str) -> list[Encoding]:
        """Parts of equal length, so that the last is never a stray word or two."""
        whole = self._tokens(text)
        if len(whole) <= _TEXT_TOKENS:
            return [whole]
        whole.truncate(ceil(len(whole) / ceil(len(whole) / _TEXT_TOKENS)))
        return [whole, *whole.overflowing]
