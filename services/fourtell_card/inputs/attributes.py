"""An attribute's value as a number or as text, the same whether it came in a file or in a request."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from fourtell_card.features.columns import plain
from fourtell_card.redaction import is_redacted

_WORDS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_WORDS |= dict.fromkeys(("", "na", "n/a", "nan", "null", "none", "-"), math.nan)
_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.[0-9]+)?")
_LARGEST = 1e38


def attribute_key(name: str) -> str:
    return "_".join(plain(name).replace("-", " ").split())


def number_of(value: Any) -> float | None:
    """NaN if the value is missing, and None if it is not a number."""
    if value is None:
        return math.nan
    if isinstance(value, str) and plain(value) in _WORDS:
        return _WORDS[plain(value)]
    try:
        number = float(value)
    except ValueError:
        return math.nan if is_redacted(value) else None
    return None if abs(number) >= _LARGEST else number


def text_of(value: Any) -> str:
    """A code such as 01 is text in a request and a number in a file, and must be one word to the model."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else plain(str(value))


def as_numbers(values: np.ndarray) -> np.ndarray:
    return values if values.dtype != object else np.array([number_of(value) for value in values], float)


def by_key(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {attribute_key(name): value for name, value in attributes.items()}
