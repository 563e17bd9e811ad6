"""An attribute's value as a model reads it."""

import math
import re
from typing import Any

from fourtell.conditions.values import plain

_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.[0-9]+)?")


def word_of(value: Any) -> str:
    """A code such as 01 is text in a request and a number in a file, and must be one word to the model."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else plain(str(value))
