"""Finds the texts that an English model cannot assess."""

import re

import pycld2

_WORD = re.compile(r"[^\W\d_]{2}")
_LATIN = re.compile(r"[a-z\u00c0-\u024f]")
# The detector takes clipped English for a small language now and then, but seldom for one of these.
_LATIN_LANGUAGES = re.compile("cs|da|de|es|fi|fr|hr|hu|id|it|ms|nl|no|pl|pt|ro|sk|sv|sw|tl|tr|vi")


def why_not_readable(cleaned: str) -> str | None:
    """The reason to give the caller, or None for English words."""
    cleaned = cleaned.lower()
    if not _WORD.search(cleaned):
        return "the text has no words"
    if not cleaned.isascii() and len(_LATIN.findall(cleaned)) < sum(map(str.isalpha, cleaned)) / 2:
        return "the text is not in English"
    printable = cleaned if cleaned.isprintable() else "".join(filter(str.isprintable, cleaned))
    _, _, languages = pycld2.detect(printable, isPlainText=True, bestEffort=True, hintLanguage="en")
    name, code, percent, _ = languages[0]
    if _LATIN_LANGUAGES.fullmatch(code) and percent > 50:
        return f"the text is not in English; it looks {name.capitalize()}"
    return None
