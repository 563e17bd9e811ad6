"""The work that a text takes: an estimate for the queue, and a limit for one request.

Nearly all of the work is the model's, which takes the same time for every token.
"""

import math
import string
from collections.abc import Iterable

from fourtell.errors import InvalidInput
from fourtell.text.encoder import WINDOW_TOKENS, Window

# The services' limit, since a worker cannot be interrupted within a request. The longest prose that they accept fits.
MOST_TOKENS = 8000
# What a new model may read to explain one answer.
EXPLAINING_TOKENS = 3000
# About a quarter of a second of one core.
TOKENS_PER_BATCH = 2400
# A repeated window skips the model, and takes about this share of the time.
_REPEAT_SHARE = 1 / 16
# An estimate is made before its request is checked, and reads no more than the protos allow.
LONGEST_TEXT = 20_000
_WORDS_PER_TOKEN, _MOST_BYTES_PER_TOKEN = 0.6, 12
# The special tokens, and the work of storing a decision.
_TOKENS_PER_REQUEST = 6

# A letter for each kind of byte in UTF-8: punctuation, digit, rarer consonant, space, and the first byte of a
# character beyond ASCII or of an emoji. Any other is `a`.
_KINDS = {
    "p": string.punctuation.encode(),
    "d": string.digits.encode(),
    "c": b"bcdfgjkmpqvwxzBCDFGJKMPQVWXZ",
    " ": string.whitespace.encode(),
    "u": bytes(range(0xC2, 0xF5)),
    "e": b"\xf0",
}
_KIND_OF_BYTE = bytes(
    next((ord(kind) for kind, members in reversed(_KINDS.items()) if byte in members), ord("a")) for byte in range(256)
)
# The tokens that each pattern adds. Two rarer consonants in a row suggest a word that is not in the vocabulary.
_TOKENS_FOR = {b"p": 1.0, b"d": 0.5, b" a": 1.1, b" c": 1.1, b"cc": 2.5, b"u": 1.0, b"e": 4.5}


def estimated_tokens(text: str) -> float:
    """A guess from the kinds of characters, which is about a hundred times as quick as tokenising."""
    kinds = text[:LONGEST_TEXT].encode(errors="replace").translate(_KIND_OF_BYTE)
    counted = sum(tokens * kinds.count(pattern) for pattern, tokens in _TOKENS_FOR.items())
    return _TOKENS_PER_REQUEST + max(counted, len(kinds) / _MOST_BYTES_PER_TOKEN)


def explaining_tokens(tokens: float, context_tokens: float = 0) -> float:
    """For a text of this many tokens. One window is read again for each of its words."""
    window = min(tokens, WINDOW_TOKENS)
    return min(_WORDS_PER_TOKEN * window * (window + context_tokens), EXPLAINING_TOKENS)


class TokenBudget:
    """Counts the tokens of one request, before the model reads any."""

    def __init__(self, most_tokens: float = math.inf) -> None:
        self._most_tokens, self._spent, self._seen = most_tokens, 0.0, set[tuple[int, ...]]()

    def spend(self, windows: Iterable[Window]) -> None:
        for window in windows:
            is_repeat = window.tokens in self._seen
            self._spent += max(1, len(window.ids) * _REPEAT_SHARE) if is_repeat else len(window.ids)
            self._seen.add(window.tokens)
        if self._spent > self._most_tokens:
            raise InvalidInput(
                f"needs over {self._most_tokens:,} tokens to read, counting each word, punctuation mark and word of an "
                "emoji's name, and counting a sentence again for each company found in it: send it in parts",
                field="text",
            )
