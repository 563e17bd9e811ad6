"""What a command says about how it read a file. A value or a header that it shows never holds a card number."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from fourtell.card_numbers import mask
from fourtell.progress import note

_MOST_LISTED, _MOST_CHARACTERS = 40, 60


@dataclass
class Notes:
    """Says each thing once, however often a column is read."""

    is_shown: bool = False
    said: list[str] = field(default_factory=list)

    def say(self, sentence: str) -> None:
        if sentence not in self.said:
            self.said.append(sentence)
            if self.is_shown:
                note(sentence)


def _short(value: object) -> str:
    """Long numbers are cut too, since one that a spreadsheet has rounded no longer passes for a card's."""
    text = re.sub(r"\d{12,}", lambda digits: digits[0][:4] + "...", mask(str(value)[: 4 * _MOST_CHARACTERS]))
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."


def shown(value: object) -> str:
    return f"`{_short(value)}`"


def listed(values: Iterable[object]) -> str:
    values = list(values)
    more = f" and {len(values) - _MOST_LISTED:,} more" if len(values) > _MOST_LISTED else ""
    return ", ".join(map(_short, values[:_MOST_LISTED])) + more


def counted(values: pl.Series) -> str:
    """Each value with its number of rows, the commonest first."""
    counts = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
    return listed(f"{count:,} {value or 'empty'}" for value, count in counts.iter_rows())
