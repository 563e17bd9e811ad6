"""A company's mention in a text, and how much of the text is about it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fourtell.text.clean import clean

MOST_COMPANIES = 20
_LEADING, _IN_HEADLINE, _IN_BODY, _MOST_IN_BODY, _AS_SOURCE = 1.0, 0.7, 0.2, 0.6, 0.1
# A headline with more companies than this is a list, and says less about each.
_MOST_SUBJECTS = 3

# A company that rates another, or is quoted, is not what the news is about.
_AFTER_A_SOURCE = re.compile(
    r" (?:analysts?|strategists?|economists?|upgrades|downgrades|initiates|reiterates|survey)\b| says$", re.IGNORECASE
)
_BEFORE_A_SOURCE = re.compile(
    r"(?:, says|, warns|according to|analysts? at|(?:graded|target raised|target cut) .*(?:at|by))(?: the)? $",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Occurrence:
    """One place in a line where a company is named. A name can stand for several share classes."""

    tickers: tuple[str, ...]
    line: str
    start: int
    end: int
    in_headline: bool

    @property
    def is_source(self) -> bool:
        before, after = self.line[max(0, self.start - 70) : self.start], self.line[self.end : self.end + 20]
        return bool(_AFTER_A_SOURCE.match(after) or _BEFORE_A_SOURCE.search(before)) or (
            before[-2:] == ": " and not after
        )


@dataclass(frozen=True)
class Mention:
    # As the text spells the company, in the form that the model reads.
    spellings: list[str]
    # From 0 to 1.
    relevance: float
    in_headline: bool


def mentions_from(occurrences: Sequence[Occurrence]) -> dict[str, Mention]:
    """Each ticker's mention, in the order of the text."""
    by_ticker: dict[str, list[Occurrence]] = defaultdict(list)
    for occurrence in occurrences:
        for ticker in occurrence.tickers:
            if ticker in by_ticker or len(by_ticker) < MOST_COMPANIES:
                by_ticker[ticker].append(occurrence)
    about = {ticker: [each for each in found if not each.is_source] for ticker, found in by_ticker.items()}
    first_places = {found[0] for found in about.values() if found}
    firsts = [occurrence for occurrence in occurrences if occurrence in first_places]
    dilution = min(1.0, _MOST_SUBJECTS / max(1, sum(first.in_headline for first in firsts)))

    def relevance(found: Sequence[Occurrence]) -> float:
        if not found:
            return _AS_SOURCE
        if found[0].in_headline:
            return (_LEADING if found[0] == firsts[0] else _IN_HEADLINE) * dilution
        # Under a headline that names no company, the first one in the body is the subject.
        return _IN_HEADLINE if found[0] == firsts[0] else min(_MOST_IN_BODY, _IN_BODY * len(found))

    return {
        ticker: Mention(
            list(dict.fromkeys(clean(each.line[each.start : each.end]) for each in found)),
            round(relevance(about[ticker]), 2),
            found[0].in_headline,
        )
        for ticker, found in by_ticker.items()
    }
