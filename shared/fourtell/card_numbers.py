"""Finds card numbers in free text, so that none is stored, logged or sent back."""

import re
from typing import TypeVar

from google.protobuf.message import Message
from stdnum import luhn

M = TypeVar("M", bound=Message)

MASK = "[card number]"
_SHORTEST, _LONGEST = 13, 19
_DIGIT_RUN = re.compile(r"\d(?:(?:[\s._/\u200b-\u200d\u2060\ufeff-]|&nbsp;){0,3}\d){12,}")


def _is_card_number(digits: str) -> bool:
    digits = "".join(str(int(digit)) for digit in digits) if not digits.isascii() else digits
    # Payment networks begin with 2 to 6; a Unix time in milliseconds begins with 1.
    return _SHORTEST <= len(digits) <= _LONGEST and digits[0] in "23456" and luhn.is_valid(digits)


def _holds_card_number(run: str) -> bool:
    """Tries every stretch of whole groups, since a number is often followed by its expiry date."""
    groups = re.findall(r"\d+", run)
    # So many groups nearly always hold a passing stretch by chance, and searching them is slow.
    if len(groups) > _LONGEST + 4:
        return True
    for start, group in enumerate(groups):
        if len(group) > 16 and any(map(_is_card_number, (group[:15], group[:16], group[-16:]))):
            return True
        digits = ""
        for following in groups[start : start + _LONGEST]:
            digits += following
            if _is_card_number(digits):
                return True
    return False


def mask(text: str) -> str:
    if len(text) < _SHORTEST:
        return text
    return _DIGIT_RUN.sub(lambda run: MASK if _holds_card_number(run[0]) else run[0], text)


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
