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
# The emoji library is slow, so it is given only these runs. A keycap begins with a digit, # or *.
_MAY_HOLD_EMOJI = re.compile("[#*0-9\x80-\U0010ffff]+")
PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")


def _emoji_words(_: str, data: dict[str, str]) -> str:
    return f" {data['en'].strip(':').replace('_', ' ')} "


def _named_emoji(run: re.Match[str]) -> str:
    return run[0] if run[0].isascii() else emoji.replace_emoji(run[0], _emoji_words)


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
        text = unicodedata.normalize("NFKC", _MAY_HOLD_EMOJI.sub(_named_emoji, text))
        # Zero-width and other format characters would split a word for the tokenizer.
        invisible = dict.fromkeys(ord(char) for char in set(text) if unicodedata.category(char) == "Cf")
        text = text.translate(invisible | PLAIN_PUNCTUATION)
    return " ".join(without_links(text if keep_case else text.lower()).split())
