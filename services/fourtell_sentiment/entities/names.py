"""The names by which texts call listed companies, worked out from the names that exchanges list them under."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from fourtell_sentiment.entities import lexicon, tickers
from fourtell_sentiment.entities.context import INDEX_NAMES, LEGAL_FORMS, Support
from fourtell_sentiment.entities.lexicon import EVERYDAY, FAMILIAR, RARE
from fourtell_sentiment.entities.tokens import normalised, tokenize

# A name as its words, in lower case.
Words = tuple[str, ...]

MOST_WORDS = 8
# What lists add after a name: the kind of security, and the SEC's note of a state, such as /DE/.
_SECURITY = re.compile(
    r" - .*| (?:class [a-z]\b|series [a-z]\b|common (?:stock|shares?|units)|ordinary shares?|capital stock"
    r"|ny registry|subordinate voting"
    r"|american deposit[ao]ry|deposit[ao]ry (?:shares?|receipts?)|(?:un)?sponsored ad[rs]|ad[rs]s?\b|[\d.]+ ?%"
    r"|preferred (?:stock|shares?)|warrants?\b|units?\b|rights?$).*",
    re.IGNORECASE,
)
_SEC_NOTE = re.compile(r"(?<=[ .])[/\\].*|[/\\] ?\w{0,3}[/\\]?$|\(the\)|\([^()]*\)\s*$", re.IGNORECASE)
_NOT_COMMON_STOCK = re.compile(r"\b(?:preferred|pfd|warrants?|rights?|notes|debentures)\b|%|(?<!common) units?\b", re.I)
_FUND = re.compile(r"\b(?:etf|etn|fund|portfolio|acquisition|proshares)\b", re.IGNORECASE)
# As headlines clip them: "Rocket Pharma".
_CLIPPED_WORDS = ("pharma", "tech", "semi", "bio")
_LAST_WORDS = frozenset(["inc", "incorporated", "corp", "corporation", "plc", "ltd", "nv"])
_GROUP_WORDS = frozenset(["group", "holding", "holdings", "companies", "com"])

# The longest name that is more likely initials than a word.
_ACRONYM = 3


class Kind(IntEnum):
    """How a name came about. Where companies share a name, the first kind wins."""

    WELL_KNOWN = 0
    FULL = 1
    SHORT = 2


@dataclass(frozen=True, slots=True)
class _Listing:
    ticker: str
    # The company's name, without its legal form or a last word such as "Group".
    words: Words
    had_group_word: bool
    common_stock: bool
    in_lower_case: bool


@dataclass(frozen=True, slots=True)
class _Candidate:
    listing: _Listing
    kind: Kind
    words: Words


@dataclass(frozen=True)
class Name:
    """A name, the tickers that it counts for, and the support that it needs from its context."""

    words: Words
    # The words of the company's whole name.
    company: Words
    tickers: tuple[str, ...]
    kind: Kind
    needs: Support
    # Whether it is found in lower case too.
    any_case: bool


def words_of(name: str) -> Words:
    """In lower case, and without "and" or a leading "the"."""
    text = re.sub(r"\b(\w)\.(?=\w\b)", r"\1", normalised(name))
    words = [token.key + "'s" * (token.possessive and not token.key.endswith("s")) for token in tokenize(text)]
    return tuple(word for at, word in enumerate(words) if word != "and" and (at or word != "the" or len(words) == 1))


def key_of(words: Sequence[str]) -> str:
    """Spacing is left out, since texts differ on it: JP Morgan, JPMorgan."""
    return "".join(words).replace("&", "").replace("'", "")


def full_names(listed: str) -> list[Words]:
    """A listed name without its legal form, and then without each last word such as "Group"."""
    words = words_of(_SEC_NOTE.sub(" ", _SECURITY.sub("", listed).replace("A/S", "AS"))) or words_of(listed)
    if not _FUND.search(listed):
        # Whatever follows the legal form describes the security.
        words = words[: next((at for at, word in enumerate(words) if at and word in _LAST_WORDS), len(words))]
    names = []
    while len(words) > 1 and (words[-1] in LEGAL_FORMS or words[-1] in _GROUP_WORDS):
        if words[-1] in _GROUP_WORDS:
            names.append(words)
        words = words[:-1]
    return [*names, words] if words else []


@cache
def _well_known_rows() -> list[dict[str, str]]:
    with Path(__file__).with_name("well_known.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def _well_known() -> dict[str, list[Words]]:
    """The usual names of prominent companies, by the key of the listed name."""
    return {
        key_of(words_of(row["listed"])): list(map(words_of, row["known_as"].split("|"))) for row in _well_known_rows()
    }


@cache
def phrases_that_are_no_company() -> set[Words]:
    """Such as "Delta variant". A prominent company's name needs no support, so its other uses have to be listed."""
    return {words_of(phrase) for row in _well_known_rows() for phrase in row["but_not"].split("|") if phrase}


def _variants(listed: str, names: Sequence[Words]) -> Iterator[tuple[Kind, Words]]:
    yield from ((Kind.FULL, words) for words in names)
    if _FUND.search(listed):
        return
    words = names[-1]
    yield from ((Kind.WELL_KNOWN, known) for known in _well_known().get(key_of(words), ()))
    for length in range(1, min(len(words), MOST_WORDS)):
        if words[length - 1] not in lexicon.FUNCTION_WORDS:
            yield Kind.SHORT, words[:length]
        for clipped in filter(words[length].startswith, _CLIPPED_WORDS):
            yield Kind.SHORT, (*words[:length], clipped)


def _is_spelled_from(ticker: str, name: str) -> bool:
    letters = iter(name)
    return all(char in letters for char in ticker)


def _main_ticker_first(listing: _Listing) -> tuple[bool, bool, bool, int]:
    """A sort key: lowest for a company's main ticker, which is short and made from its name's letters."""
    ticker = listing.ticker.split(".")[0].lower()
    # A fifth letter is a code, and F marks foreign shares that hardly trade.
    is_thin = tickers.is_foreign(listing.ticker) or ticker[4:] == "f"
    is_unlike = ticker[4:] not in ("", "a", "b", "k", "l") or not _is_spelled_from(ticker[:4], key_of(listing.words))
    return is_thin, all(ticker[0] != word[0] for word in listing.words), is_unlike, len(ticker)


def _in_dictionary(word: str) -> bool:
    return lexicon.is_common_word(word) or lexicon.is_proper_noun(word)


def _support_needed(candidate: _Candidate) -> Support | None:
    """The more a name could be something else, the more it needs. None if no context could make it safe."""
    words = candidate.words
    in_dictionary = all(_in_dictionary(word) or len(word) <= _ACRONYM for word in words)
    if candidate.kind == Kind.WELL_KNOWN:
        return Support.CAPITAL if in_dictionary else Support.NONE
    if len(words) == 1:
        if len(words[0]) < 2 or re.fullmatch(r"\d+|q[1-4]", words[0]):
            return None
        return (
            _needed_by_whole_word(candidate) if words == candidate.listing.words else _needed_by_first_word(candidate)
        )
    rarest = min(map(lexicon.zipf, words))
    if candidate.kind == Kind.FULL:
        return Support.NONE if rarest < RARE or not in_dictionary or len(words) > 2 else Support.GRAMMAR
    if rarest < FAMILIAR and (not rarest or len(words) + 1 >= len(candidate.listing.words)):
        return Support.GRAMMAR if rarest else Support.CAPITAL
    return Support.COMPANY_WORD if rarest < FAMILIAR else None


def _needed_by_whole_word(candidate: _Candidate) -> Support:
    """For a company whose name is one word, such as Nvidia, Target or Dover."""
    (word,) = candidate.words
    frequency, is_ticker = lexicon.zipf(word), word == candidate.listing.ticker.lower()
    if word in INDEX_NAMES:
        return Support.COMPANY_WORD
    if len(word) <= _ACRONYM and not lexicon.is_common_word(word):
        is_doubtful = frequency >= FAMILIAR or (candidate.listing.had_group_word and not is_ticker)
        return Support.COMPANY_WORD if is_doubtful else Support.CAPITAL
    if frequency < RARE:
        return Support.CAPITAL if _in_dictionary(word) else Support.NONE
    if not _in_dictionary(word):
        return Support.CAPITAL
    # "Cars.com" and "Match Group" are seldom just "Cars" and "Match".
    is_plain = not candidate.listing.had_group_word and frequency < EVERYDAY and lexicon.is_common_word(word)
    return Support.GRAMMAR if is_plain else Support.COMPANY_WORD


def _needed_by_first_word(candidate: _Candidate) -> Support | None:
    """For the first word of a longer name: "Spotify" will do, "Powell" is also a person, and "Canada" is no use."""
    (word,) = candidate.words
    frequency, ticker = lexicon.zipf(word), candidate.listing.ticker.lower()
    if len(word) <= _ACRONYM:
        return Support.CAPITAL if ticker.startswith(word) and not frequency and not _in_dictionary(word) else None
    # A ticker made from this word alone shows that it is what the company goes by.
    if _is_spelled_from(ticker[:4], word) and not _in_dictionary(word):
        return Support.CAPITAL
    if not frequency and _is_spelled_from(ticker[:4], word):
        return Support.GRAMMAR
    is_mere_word = lexicon.is_common_word(word) and not _is_spelled_from(ticker, word)
    return Support.COMPANY_WORD if frequency < (RARE if is_mere_word else FAMILIAR) else None


class Names:
    """Every name of every company on a watchlist."""

    def __init__(self) -> None:
        self._candidates: dict[str, list[_Candidate]] = defaultdict(list)
        self._resolved: dict[str, Name | None] = {}
        self.of_ticker: dict[str, list[Words]] = defaultdict(list)
        self.funds: set[str] = set()

    def add(self, ticker: str, listed: str) -> None:
        if not (names := full_names(listed)):
            return
        self.of_ticker[ticker].append(names[-1])
        if _FUND.search(listed):
            self.funds.add(ticker)
        common_stock = tickers.is_common_stock(ticker) and not _NOT_COMMON_STOCK.search(listed)
        listing = _Listing(ticker, names[-1], len(names) > 1, common_stock, listed.islower())
        for kind, words in _variants(listed, names):
            self._candidates[key_of(words)].append(_Candidate(listing, kind, words))

    def get(self, key: str) -> Name | None:
        """Worked out on first use, since most names of a long list never come up."""
        if key not in self._candidates:
            return None
        if key not in self._resolved:
            self._resolved[key] = _resolve(self._candidates[key])
        return self._resolved[key]


def _resolve(candidates: Sequence[_Candidate]) -> Name | None:
    """A name counts for a company's common stock, in each class and on each exchange, and no other security."""
    candidates = [each for each in candidates if each.listing.common_stock] or candidates
    kind = min(each.kind for each in candidates)
    best = [each for each in candidates if each.kind == kind]
    if kind == Kind.SHORT and len({key_of(each.listing.words) for each in best}) > 1:
        return None
    main = min(best, key=lambda each: _main_ticker_first(each.listing))
    any_case = kind == Kind.FULL and main.listing.in_lower_case
    if (needs := Support.NONE if any_case else _support_needed(main)) is None:
        return None
    counted = dict.fromkeys(
        ticker
        for ticker in (each.listing.ticker for each in best)
        if tickers.are_share_classes(main.listing.ticker, ticker) or tickers.is_foreign(ticker)
    )
    return Name(main.words, main.listing.words, tuple(counted), kind, needs, any_case)
