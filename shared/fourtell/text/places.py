"""Finds where the words that a model read are in the text as it was written."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any

from fourtell.text.clean import clean

Span = tuple[int, int]

_TOKEN = re.compile(r"\S+")
# The most words that one rewritten word, such as a company's placeholder, is taken to stand for.
_LONGEST_REWRITE = 6


def places_of(words: Sequence[str], text: str, within: Span | None = None) -> list[Span]:
    """The characters of `text` that each word came from. `words` are a run of the cleaned text, perhaps rewritten.

    An emoji is read as several words, which share its place.
    """
    start, end = within or (0, len(text))
    written = [(word, token.span()) for token in _TOKEN.finditer(text, start, end) for word in clean(token[0]).split()]
    if not written:
        return [(start, end)] * len(words)
    read = [word.lower() for word in words]
    places: list[Span] = []
    for _, first, stop, low, high in SequenceMatcher(None, read, [word for word, _ in written]).get_opcodes():
        count = stop - first
        if high - low > count + _LONGEST_REWRITE:
            # The run begins or ends inside a word, beside much text that is not in it.
            low, high = (high - count, high) if first == 0 else (low, low + count)
        spans = [span for _, span in written[low:high]] or [written[max(low - 1, 0)][1]]
        places += spans if len(spans) == count else [(spans[0][0], spans[-1][1])] * count
    return places


def move_places(words: Iterable[Any], masked: str, original: str) -> None:
    """Changes places in a text whose card numbers were masked into places in the caller's own text."""
    if masked == original:
        return
    ours, theirs = list(_TOKEN.finditer(masked)), list(_TOKEN.finditer(original))
    matcher = SequenceMatcher(None, [token[0] for token in ours], [token[0] for token in theirs])
    changes = [
        (ours[first].start(), ours[stop - 1].end(), theirs[low].start(), theirs[high - 1].end())
        for kind, first, stop, low, high in matcher.get_opcodes()
        if kind == "replace"
    ]
    for word in words:
        start, end = word.start, word.end
        for masked_start, masked_end, original_start, original_end in changes:
            if word.start >= masked_start:
                start = original_start if word.start < masked_end else word.start + original_end - masked_end
            if word.end > masked_start:
                end = max(word.end - masked_end, 0) + original_end
        word.start, word.end = start, end


def copy_places(stored: Iterable[Any], replayed: Iterable[Any]) -> None:
    """Gives a replay's words the stored places, which are in a text that was not stored if it had to be masked."""
    for then, now in zip(stored, replayed, strict=False):
        for field in ("start", "end"):
            if then.HasField(field):
                setattr(now, field, getattr(then, field))
            else:
                now.ClearField(field)
