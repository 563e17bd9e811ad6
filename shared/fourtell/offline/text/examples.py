"""Labelled texts, and their split into training, validation and test rows."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fourtell.errors import InvalidInput
from fourtell.inference.bundle import DataSource

_NOT_LETTERS = re.compile(r"\W+")


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    # The class's number, or None for a text that only a teacher will label.
    label: int | None
    source: str
    # What the text answers, which is read beside it.
    context: str = ""
    # The name in the text that the label is about.
    target: str = ""
    # "train", "validation", "test", or "" where the file does not say.
    split: str = ""
    # Rows of one group, such as two versions of a sentence, stay in one split.
    group: str = ""
    # How many times it is drawn in an epoch, on average.
    weight: float = 1.0


@dataclass(frozen=True)
class Splits:
    train: list[Example]
    validation: list[Example]
    test: list[Example]


def labels_of(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.label for example in examples])


def rows_by_source(examples: Sequence[Example]) -> list[DataSource]:
    """How many distinct texts each source gave."""
    texts = dict.fromkeys((example.source, example.text, example.target) for example in examples)
    return [DataSource(name=name, rows=rows) for name, rows in Counter(source for source, _, _ in texts).items()]


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.lower())


def unseen(candidates: Iterable[Example], examples: Iterable[Example]) -> list[Example]:
    """One candidate for each text that is not among the examples, whatever its case and punctuation."""
    taken = {"", *(_letters(example.text) for example in examples)}
    return list({letters: each for each in candidates if (letters := _letters(each.text)) not in taken}.values())


def _tenth(example: Example) -> int:
    """By the group or else the text, so that repeats, and one text's targets, stay together."""
    return zlib.crc32((example.group or _letters(example.text)).encode()) % 10


def split_examples(examples: Sequence[Example], labels: Sequence[str]) -> Splits:
    """Follows each file's `split` column, and fills in what it lacks with tenths chosen by hash.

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
    return Splits(**parts)


def source_weights(examples: Sequence[Example], strength: float = 1.0) -> np.ndarray:
    """Weights with mean 1. At strength 1 every source counts the same in total; at 0 every row does."""
    sizes = Counter(example.source for example in examples)
    scale = len(examples) / sum(size ** (1 - strength) for size in sizes.values())
    return np.array([scale * sizes[example.source] ** -strength for example in examples])


def balance_sources(examples: Sequence[Example], strength: float) -> list[Example]:
    weights = source_weights(examples, strength).tolist()
    return [replace(example, weight=weight) for example, weight in zip(examples, weights, strict=True)]
