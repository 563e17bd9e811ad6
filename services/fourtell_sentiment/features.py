"""What the sentiment model reads: passages, with the entity in question marked in place."""

import re
from collections.abc import Sequence

import sentencex

from fourtell.text.clean import TEXT_VERSION, clean

# Raise this with any change to how passages are cut or marked.
FEATURES_VERSION = TEXT_VERSION + 1
LABELS = ["negative", "neutral", "positive"]
# Set in the manifest of a model that learned what the marks mean.
READS_MARKS = "reads_marks"

# Headlines and posts are read whole, as in training.
_WHOLE_UP_TO = 450
_NO_BRACES = str.maketrans("{}", "()")


def passages_of(text: str) -> list[str]:
    """Cleaned. A longer text is cut into its sentences, and loses none."""
    if len(whole := clean(text)) <= _WHOLE_UP_TO:
        return [whole]
    return [passage for sentence in sentencex.segment("en", text) if (passage := clean(sentence))]


def mention_pattern(names: Sequence[str]) -> re.Pattern[str]:
    """Any of these cleaned names as whole words, perhaps tagged, or with a possessive that lost its apostrophe."""
    plain = sorted({name.translate(_NO_BRACES) for name in names} - {""}, key=len, reverse=True)
    forms = (re.escape(name) + ("s?" if len(name) > 2 and name[0] != "$" else "") for name in plain)
    return re.compile(rf"(?<![\w$#])[$#]?(?:{'|'.join(forms) or '(?!)'})(?![^\W\d])")


def marked(cleaned: str, names: Sequence[str] = ()) -> str:
    """`{ acme } gains as globex slumps`. A small encoder follows this better than a name given beside the text."""
    plain = cleaned.translate(_NO_BRACES)
    return mention_pattern(names).sub(r"{ \g<0> }", plain) if any(names) else plain


def unmarked(passage: str) -> str:
    return passage.replace("{ ", "").replace(" }", "")


def has_mark(passage: str) -> bool:
    return "{" in passage
