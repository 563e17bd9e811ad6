"""What a sentiment model reads: its text handling, and the marks that show it which company is meant."""

import re
from collections.abc import Sequence
from functools import lru_cache

from fourtell.text.handling import TextHandling
from fourtell_sentiment.figures import with_comparisons

CASHTAG = re.compile(r"(?<![\w$])\$[a-z]{1,6}(?:\.[a-z]{1,2})?(?![\w$])", re.IGNORECASE)
_MARK = re.compile(r"\{ [^{}]* \}")
_NO_BRACES = str.maketrans("{}", "()")


class SentimentHandling(TextHandling, frozen=True):
    # The model learned that braces mark the entity in question.
    reads_marks: bool = False
    # It reads placeholders for that entity and for cashtags, so their names cannot move its answer.
    hides_names: bool = False
    # It reads hints that say which of two figures is larger.
    compares_figures: bool = False
    # An article loses its boilerplate, its subject is followed across sentences, and its opening counts for more.
    follows_articles: bool = False

    @property
    def rewrites(self) -> bool:
        return self.hides_names or self.compares_figures

    def model_input(self, passage: str) -> str:
        """What the tokenizer is given for a cleaned, marked passage."""
        if self.hides_names:
            passage = CASHTAG.sub("$Y", _MARK.sub("{ X }", passage))
        if not self.reads_marks:
            passage = unmarked(passage)
        return with_comparisons(passage) if self.compares_figures else passage


@lru_cache(maxsize=1)
def mention_pattern(*names: str) -> re.Pattern[str]:
    """Any of these cleaned names as whole words, perhaps tagged, or with a possessive that lost its apostrophe."""
    plain = sorted({name.translate(_NO_BRACES) for name in names} - {""}, key=len, reverse=True)
    forms = (re.escape(name) + ("s?" if len(name) > 2 and name[0] != "$" else "") for name in plain)
    return re.compile(rf"(?<![\w$#])[$#]?(?:{'|'.join(forms) or '(?!)'})(?![^\W\d])", re.IGNORECASE)


def marked(cleaned: str, names: Sequence[str] = ()) -> str:
    """`{ Acme } gains as Globex slumps`. A small encoder follows this better than a name given beside the text."""
    plain = cleaned.translate(_NO_BRACES)
    return mention_pattern(*names).sub(r"{ \g<0> }", plain) if any(names) else plain


def unmarked(passage: str) -> str:
    return passage.replace("{ ", "").replace(" }", "")


def has_mark(passage: str) -> bool:
    return "{" in passage
