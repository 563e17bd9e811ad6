"""Finds card numbers in free text, so that none is stored, logged or sent back."""

import re
from collections.abc import Callable
from typing import TypeVar

from google.protobuf.message import Message
from stdnum import luhn

M = TypeVar("M", bound=Message)

MASK = "[card number]"
# Each network's prefixes, and the lengths of the numbers that it issues.
_NETWORKS = {
    "Visa": ("4", (13, 16, 19)),
    "Mastercard": ("5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720", (16,)),
    "American Express": ("3[47]", (15,)),
    "Diners Club": ("30[0-5]|3095|3[689]", (14, 16)),
    "Discover": ("6011|64[4-9]|65", (16, 17, 18, 19)),
    "JCB": ("352[89]|35[3-8]", (16, 17, 18, 19)),
    "UnionPay": ("62", (16, 17, 18, 19)),
    "Mir": ("220[0-4]", (16, 17, 18, 19)),
    "Maestro": ("5018|5020|5038|5893|6304|6759|676[1-37]", (13, 14, 15, 16, 17, 18, 19)),
    "Verve": ("506[01]|507[89]", (16, 18, 19)),
    "RuPay, Elo, Troy and other national networks": ("5[06-8]|6|8[12]|9792", (16,)),
}
_SHORTEST, _LONGEST = 13, 19
_PREFIXES = {
    length: re.compile("|".join(prefixes for prefixes, lengths in _NETWORKS.values() if length in lengths))
    for length in range(_SHORTEST, _LONGEST + 1)
}
_DIGIT_RUN = re.compile(
    r"(?P<digits>\d(?:(?:[\s._/\u200b-\u200d\u2060\ufeff-]|&nbsp;){0,3}\d){12,})"
    # On a magnetic stripe, the number is followed by the holder's name, the expiry date and check values.
    r"(?:(?:[=Dd]|\^[^^]{0,26}\^)\d{7}\w*)?"
)
# A number that is padded with zeros, or joined to its expiry date and perhaps its security code.
_JOINED = re.compile(r"0+(\d{15,16})|(3\d{14}|\d{16})(?:(?:0[1-9]|1[0-2])\d\d|\d\d(?:0[1-9]|1[0-2]))\d{0,6}")


def has_card_shape(digits: str) -> bool:
    """Whether a card network issues numbers with this prefix and length."""
    return len(digits) in _PREFIXES and _PREFIXES[len(digits)].match(digits) is not None


def _is_card_number(digits: str) -> bool:
    return has_card_shape(digits) and luhn.is_valid(digits)


def _card_number_in(run: str) -> str:
    """The first card number in a run of digit groups, or "". A number is often followed by its expiry date."""
    groups = re.findall(r"\d+", run)
    if not run.isascii():
        groups = ["".join(str(int(digit)) for digit in group) for group in groups]
    for start, group in enumerate(groups):
        joined = _JOINED.fullmatch(group) if len(group) > _LONGEST else None
        if joined and _is_card_number(number := joined[1] or joined[2]):
            return number
        digits = ""
        for following in groups[start : start + _LONGEST]:
            digits += following
            if len(digits) > _LONGEST:
                break
            if _is_card_number(digits):
                return digits
    return ""


def mask(text: str, replacement: Callable[[str], str] = lambda number: MASK) -> str:
    """Replaces each run of digits that holds a card number. `replacement` is given that number."""
    if len(text) < _SHORTEST:
        return text
    return _DIGIT_RUN.sub(lambda run: replacement(number) if (number := _card_number_in(run[1])) else run[0], text)


def masked(message: M) -> M:
    """A copy with card numbers masked in every top-level text field."""
    copy = type(message)()
    copy.CopyFrom(message)
    for field, value in message.ListFields():
        if field.type == field.TYPE_STRING and field.is_repeated:
            getattr(copy, field.name)[:] = [mask(text) for text in value]
        elif field.type == field.TYPE_STRING:
            setattr(copy, field.name, mask(value))
    return copy
