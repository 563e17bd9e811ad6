"""A text as words, each with its letter case and the punctuation before it."""

import re
import unicodedata
from dataclasses import dataclass

from fourtell.text.clean import PLAIN_PUNCTUATION, unescaped, without_links

_WORD = re.compile(r"([^\W_]+(?:&[^\W_]+)*)('[sS]\b|(?<=s)'(?= ))?")


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    # In lower case, without accents.
    key: str
    start: int
    end: int
    # What stands between this word and the one before it.
    gap: str
    possessive: bool

    @property
    def is_capitalised(self) -> bool:
        """Counts "eBay" and "3M" too."""
        return self.text != self.text.lower()


def normalised(text: str) -> str:
    """With plain punctuation and no links, but unlike the model's input, in its own letter case."""
    text = unescaped(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(PLAIN_PUNCTUATION)
    return without_links(text)


def _key(word: str) -> str:
    if word.isascii():
        return word.lower()
    return "".join(char for char in unicodedata.normalize("NFKD", word.lower()) if not unicodedata.combining(char))


def tokenize(text: str) -> list[Token]:
    tokens, previous_end = [], 0
    for match in _WORD.finditer(text):
        gap, previous_end = text[previous_end : match.start()], match.end()
        tokens.append(Token(match[1], _key(match[1]), *match.span(1), gap, bool(match[2])))
    return tokens
