"""Keeps card numbers, security codes, PINs and track data out of everything that is stored."""

import re
from functools import lru_cache
from typing import Any

from fourtell.card_numbers import has_card_shape, mask
from fourtell_card.hashing import Hasher

Attribute = float | bool | str

# Takes the place of a secret, so that a rule can still ask whether one was sent.
REMOVED = "[removed]"
_TOKEN_START = "[card number"
# The names of what PCI DSS calls sensitive authentication data. `cvc_check` and `has_pin` are not among them.
_SECRET_NAME = re.compile(
    r"(?!(has|is|with)_).*"
    r"(cv[cvn]_?2?|cv2|csc|cav2|(^|_|card|amex)cid|security_?code|card_?code|verification_?(code|value|number)"
    r"|(^|_|card|encrypted|online|offline)pin|pass_?(word|code)|track_?([123]|data)(_?equivalent)?|mag(netic)?_?stripe)"
    r"(_?(code|value|number|num|no|block|data))?"
)
_CONTACT = re.compile(r"\S@[\w-]+\.\w|^\+\d[\d ()-]{7,}$|^(\d{1,3}\.){3}\d{1,3}$")
# A double cannot hold a larger integer exactly, so its check digit cannot be tested.
_EXACT_INTEGERS = 2**53


@lru_cache(4096)
def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).strip("_").lower()
    return _SECRET_NAME.fullmatch(words) is not None


def without_secret(name: str, value: Any) -> Any:
    """An attribute's value, unless it is a secret. A result under such a name, as in `cvv: "M"`, has no digit."""
    if not is_secret_name(name) or isinstance(value, bool):
        return value
    return REMOVED if any(map(str.isdigit, str(value))) else value


def is_redacted(text: str) -> bool:
    return text == REMOVED or _TOKEN_START in text


def is_contact_detail(text: str) -> bool:
    """Whether it is an e-mail address, an international phone number or an IPv4 address."""
    return _CONTACT.search(text) is not None


def holds_card_number(text: str) -> bool:
    """Whether the text has a card number in it, or the token of one."""
    return _TOKEN_START in mask(text)


class Redactor:
    """Replaces a card number by a token that is the same wherever that number appears in the namespace."""

    def __init__(self, hasher: Hasher, card_id: str = "") -> None:
        self._hasher = hasher
        # The payment's own card id is hidden even if it is no known network's number.
        self._own_number = card_id if len(card_id) >= 12 and card_id.isdecimal() else ""

    def _token(self, number: str) -> str:
        return f"{_TOKEN_START} ending {number[-4:]} #{self._hasher('card', number)[:10]}]"

    def text(self, text: str) -> str:
        text = mask(text.replace("\0", " "), self._token)
        if self._own_number and self._own_number in text:
            return text.replace(self._own_number, self._token(self._own_number))
        return text

    def attribute(self, value: Attribute) -> Attribute:
        if isinstance(value, str):
            return self.text(value)
        if abs(value) < 1e11 or value != int(value):
            return value
        digits = str(abs(int(value)))
        if abs(value) > _EXACT_INTEGERS and has_card_shape(digits):
            return self._token(digits)
        return value if (redacted := self.text(digits)) == digits else redacted
