"""Normalises text before it is tokenised.

Released models depend on these exact rules. A new rule needs a field in `TextHandling`.
"""

import html
import re
import unicodedata

import emoji

_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S+|<url>", re.IGNORECASE)
_MENTION = re.compile(r"(?<!\w)@\w+")
# Python refuses to read a number of thousands of digits.
_NO_CHARACTER = re.compile(r"&#\d{10,};?")
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")


def _emoji_words(_: str, data: dict[str, str]) -> str:
    return f" {data['en'].strip(':').replace('_', ' ')} "


def unescaped(text: str) -> str:
    """The text with its HTML entities decoded."""
    return html.unescape(_NO_CHARACTER.sub(" ", text))


def without_links(text: str) -> str:
    """The text with a space in place of each link and @mention."""
    return _MENTION.sub(" ", _LINK.sub(" ", text))


def clean(text: str, *, keep_case: bool = False) -> str:
    """NFKC text with HTML entities decoded, emoji as their names, and no links or mentions.

    Links and mentions go because their style tells a model which data set a text came from.
    Cashtags and hashtags stay.
    """
    text = unescaped(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", emoji.replace_emoji(text, _emoji_words))
        # Zero-width and other format characters would split a word for the tokenizer.
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
        text = text.translate(_PLAIN_PUNCTUATION)
    return " ".join(without_links(text if keep_case else text.lower()).split())
