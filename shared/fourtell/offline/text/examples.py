"""Labelled texts, and their division into what is learned from and what is not."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fourtell.errors import InvalidInput


@dataclass(frozen=True)
class Example:
    text: str
    # What is read beside the text: a conversation's earlier turns, or an entity.
    side: str
    label: int
    source: str
    # "train", "validation", "test", or "" where the file does not say.
    split: str = ""
    weight: float = 1.0
    # A teacher's probabilities, learned in place of the label.
    target: tuple[float, ...] = ()


@dataclass(frozen=True)
class Division:
    train: list[Example]
    validation: list[Example]
    test: list[Example]


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)


def unseen_among(texts: Iterable[str], examples: Sequence[Example]) -> list[str]:
    """Each cleaned text once, less those that are among the examples."""
    taken = {"", *(_letters(example.text) for example in examples)}
    return list({letters: text for text in texts if (letters := _letters(text)) not in taken}.values())


def _tenth(example: Example) -> int:
    """By the text alone, so that repeats, and one text's entities, stay together."""
    return zlib.crc32(_letters(example.text).encode()) % 10


def divide(examples: Sequence[Example], labels: Sequence[str]) -> Division:
    """Follow each file's `split` column, and fill in what it lacks with tenths chosen by hash.

    Where a file has validation rows and no test rows, the validation rows are the ones that
    people report on, so they are treated as its test. No held-out text is trained on.
    """
    present = {(example.source, example.split) for example in examples}
    parts: dict[str, list[Example]] = {"train": [], "validation": [], "test": []}
    for example in examples:
        has_test = (example.source, "test") in present
        has_both = has_test and (example.source, "validation") in present
        split = example.split or ("test" if _tenth(example) == 1 else "train")
        if split == "validation" and not has_test:
            split = "test"
        elif split == "train" and not has_both and _tenth(example) == 0:
            split = "validation"
        parts[split].append(example)
    for split, later in (("train", ("validation", "test")), ("validation", ("test",))):
        held_out = {_letters(example.text) for name in later for example in parts[name]}
        parts[split] = [example for example in parts[split] if _letters(example.text) not in held_out]
        for label, name in enumerate(labels):
            if not any(example.label == label for example in parts[split]):
                raise InvalidInput(f"no {split} row is labelled {name}: more labelled rows are needed")
    return Division(**parts)


def balance_sources(examples: Sequence[Example], strength: float) -> list[Example]:
    """Weights with mean 1. At strength 1 every source counts the same in total; at 0 every row does."""
    sizes = Counter(example.source for example in examples)
    scale = len(examples) / sum(size ** (1 - strength) for size in sizes.values())
    return [replace(example, weight=scale * sizes[example.source] ** -strength) for example in examples]
