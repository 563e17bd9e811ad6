"""Text as people write it, brought to the one form that models learn from and are asked about."""

import html
import re
import unicodedata

import emoji

# Raise this with any change to `clean` or to the encoder's windows: older bundles are then refused.
TEXT_VERSION = 1

_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S+|<url>")
_MENTION = re.compile(r"(?<!\w)@\w+")
# Python refuses to read a number of thousands of digits.
_NO_CHARACTER = re.compile(r"&#\d{10,};?")
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")


def _emoji_words(_: str, data: dict[str, str]) -> str:
    return f" {data['en'].strip(':').replace('_', ' ')} "


def unescaped(text: str) -> str:
    return html.unescape(_NO_CHARACTER.sub(" ", text))


def without_links(text: str) -> str:
    """And without mentions."""
    return _MENTION.sub(" ", _LINK.sub(" ", text))


def clean(text: str) -> str:
    """Lower-cased NFKC text with entities decoded, emoji in words, and no links or mentions.

    Links and mentions go because their style tells a model which data set a text came from.
    Cashtags and hashtags stay.
    """
    text = unescaped(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", emoji.replace_emoji(text, _emoji_words))
        # Zero-width and other format characters would split a word for the tokenizer.
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
        text = text.translate(_PLAIN_PUNCTUATION)
    return " ".join(without_links(text.lower()).split())
