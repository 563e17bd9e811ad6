"""A user's value as a number or as text, the same whether it came in a file or in a request."""

import math
import unicodedata
from typing import Any

import numpy as np

# Begins the name of one of the user's own fields.
ATTRIBUTE = "attributes."

_WORDS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_WORDS |= dict.fromkeys(("", "na", "n/a", "nan", "null", "none", "-"), math.nan)
# What is stored in place of a secret or a card number.
_REDACTED = ("[removed]", "[card number")
_LARGEST = 1e38


def plain(name: str) -> str:
    """A name in lower case, with single spaces."""
    return " ".join(name.replace("\0", " ").casefold().split())


def attribute_key(name: str) -> str:
    return "_".join(plain(name).replace("-", " ").split())


def is_known(value: Any) -> bool:
    return value is not None and value == value


def number_of(value: Any) -> float | None:
    """NaN if the value is missing, and None if it is not a number."""
    if value is None:
        return math.nan
    if isinstance(value, str) and plain(value) in _WORDS:
        return _WORDS[plain(value)]
    try:
        number = float(value)
    except ValueError:
        return math.nan if value.startswith(_REDACTED) else None
    return None if abs(number) >= _LARGEST else number


def spelled(value: Any) -> str:
    """As JSON would have it, so that 42.0 is "42"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_text(value: Any) -> str:
    """In lower case, with single spaces and composed accents."""
    return unicodedata.normalize("NFC", plain(spelled(value)))


def as_numbers(values: np.ndarray) -> np.ndarray:
    return values if values.dtype != object else np.array([number_of(value) for value in values], float)
