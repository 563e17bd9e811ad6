"""Texts without labels, for a teacher to label: from files, and as variants of other texts."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import BeforeValidator

from fourtell.offline.tables.reader import read_table
from fourtell.offline.text.examples import Example
from fourtell.text.clean import clean

# An option that names one file, or several with commas between.
Files = Annotated[
    tuple[Path, ...], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)
]
# Makes a new text from one, and may borrow from a second.
Edit = Callable[[str, str, random.Random], str]

VARIANTS = "variants of those texts"


def read_unlabelled(path: Path, *, older_half: bool = False) -> list[Example]:
    """A file's texts, cleaned, less its test rows. The older half of a dated file leaves later dates to test on."""
    table = read_table(path, {"text": ("headline", "title"), "date": ("time",), "split": ()})
    table.require("text")
    table = table.take(pl.Series(table.splits()) != "test")
    if older_half and "date" in table:
        dates = table.times("date")
        table = table.take((dates <= dates.median()).fill_null(False))
    texts = (clean(text, keep_case=True) for text in table.text("text").drop_nulls())
    return [Example(text, None, table.name) for text in texts if text]


def drop_words(text: str, _: str, rng: random.Random) -> str:
    return " ".join(word for word in text.split() if word in ("{", "}") or rng.random() > 0.15)


def splice(text: str, other: str, rng: random.Random) -> str:
    """The start of one text and the end of another."""
    first, second = text.split(), other.split()
    return " ".join(
        first[: round(len(first) * rng.uniform(0.3, 0.8))] + second[round(len(second) * rng.uniform(0.2, 0.7)) :]
    )


def variants_of(examples: Sequence[Example], edits: Sequence[Edit], count: int, rng: random.Random) -> list[Example]:
    """Up to `count` edited texts. They show a student how its teacher's answer changes near each example."""
    weights = [example.weight for example in examples]
    chosen, others = (rng.choices(examples, weights, k=count) for _ in range(2))
    variants = {}
    for example, other in zip(chosen, others, strict=True):
        edited = (edit(example.text, other.text, rng) for edit in rng.sample(edits, len(edits)))
        if text := next((text for text in edited if text != example.text), ""):
            variants[text] = Example(text, None, VARIANTS, example.context)
    return list(variants.values())
