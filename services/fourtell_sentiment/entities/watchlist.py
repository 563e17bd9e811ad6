"""A list of companies, and the search for them in a text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from fourtell.sentiment.v1.index_pb2 import Company
from fourtell.text.clean import clean
from fourtell_sentiment.entities import lexicon
from fourtell_sentiment.entities.context import LEGAL_FORMS, Context, Support
from fourtell_sentiment.entities.mentions import Mention, Occurrence, mentions_from
from fourtell_sentiment.entities.names import (
    MOST_WORDS,
    Kind,
    Name,
    Names,
    Words,
    full_names,
    key_of,
    phrases_that_are_no_company,
)
from fourtell_sentiment.entities.tickers import tagged_tickers, ticker_of
from fourtell_sentiment.entities.tokens import Token, normalised, tokenize

_WITHIN_A_NAME = re.compile(r" ?[-.&/'!+]? ?")
_BETWEEN_LIST_ITEMS = re.compile(r", ?|,? (?:and|&|or|vs?\.?) |/", re.IGNORECASE)
# "Acme slumps - The New York Times", and "NEW YORK (Reuters) - Acme slumped".
_NAME_WORD = r"(?:[A-Z][\w&'.]*|of|the)"
_PUBLISHER = re.compile(rf" [-|]{{1,2}} ({_NAME_WORD}(?: {_NAME_WORD}){{0,4}}) ?$|\([A-Z][a-z][\w .]{{1,30}}\) -")


@dataclass(frozen=True)
class _Match:
    """A name or a ticker in a line, which may yet turn out to mean something else."""

    tickers: tuple[str, ...]
    start: int
    end: int
    # The support that it has, less the support that it needs.
    margin: int


class Watchlist:
    def __init__(self, companies: Iterable[Company] = ()) -> None:
        self._names, self._tickers = Names(), set[str]()
        for company in companies:
            self._tickers.add(ticker := ticker_of(company.ticker))
            for name in company.names:
                self._names.add(ticker, name)

    def find(self, text: str) -> dict[str, list[str]]:
        """Each ticker that the text mentions, with the cleaned spellings that stand for it there."""
        return {ticker: mention.spellings for ticker, mention in self.mentions(text).items()}

    def spellings(self, entity: str, text: str) -> list[str]:
        """The cleaned spellings that stand, in this text, for an entity that the caller named."""
        entity = entity.strip()
        bare = entity.removeprefix("$")
        cleaned = clean(bare.replace("\0", " "))
        names = full_names(bare)
        own = [cleaned, *_as_written(names, text)]
        if re.fullmatch(r"[A-Z]{1,5}", bare) and not text.islower():
            # The ticker ALL is not the word "all", nor ON the word "On".
            written = (bare, bare.capitalize()) if len(bare) > 2 else (bare,)
            own = own if re.search(rf"\b(?:{'|'.join(written)})", text) else [f"${cleaned}"]
        named = self._names.get(key_of(names[-1])) if names and ticker_of(bare) not in self._tickers else None
        found = self.find(text)
        for ticker in named.tickers if named else (ticker_of(bare),):
            # The caller has said that the text is about this company, so its listed name needs no support.
            own += found.get(ticker, []) + _as_written(self._names.of_ticker.get(ticker, ()), text)
        return list(dict.fromkeys(own))

    def mentions(self, text: str) -> dict[str, Mention]:
        """The first line is taken as the headline."""
        lines = [" ".join(line.split()) for line in normalised(text).splitlines() if line.strip()]
        searched = [self._search(line) for line in lines]
        # A company that is certain in one place vouches for its name and its ticker in the others.
        certain = {ticker for matches in searched for each in matches if each.margin >= 0 for ticker in each.tickers}
        return mentions_from(
            [
                Occurrence(each.tickers, line, each.start, each.end, in_headline=number == 0)
                for number, (line, matches) in enumerate(zip(lines, searched, strict=True))
                for each in matches
                if each.margin >= 0 or certain.intersection(each.tickers)
            ]
        )

    def _search(self, line: str) -> list[_Match]:
        tagged = list(tagged_tickers(line))
        matches = [_Match((ticker,), *match.span(group), margin=0) for ticker, match, group in tagged]
        if not self._tickers:
            return sorted(matches, key=lambda each: each.start)
        taken = {at for _, match, _ in tagged for at in range(*match.span())} | _publishers(line)
        context = Context([token for token in tokenize(line) if token.start not in taken])
        position = 0
        while position < len(context.tokens):
            options = [*self._names_at(context, position), *self._ticker_at(context, position, line)]
            # The longest one that is certain, or else the longest.
            length, match = max(options, key=lambda each: (each[1].margin >= 0, each[0]), default=(1, None))
            matches += [match] if match else []
            position += length if match and match.margin >= 0 else 1
        return _with_list_support(sorted(matches, key=lambda each: each.start), line)

    def _names_at(self, context: Context, start: int) -> Iterator[tuple[int, _Match]]:
        """Each name that begins at this word, with its length in words."""
        key = ""
        for end, token in enumerate(context.tokens[start : start + MOST_WORDS], start + 1):
            if key and not _WITHIN_A_NAME.fullmatch(token.gap):
                return
            if token.key == "and" and key:
                continue
            key += token.key.replace("&", "")
            name, last = self._names.get(key), token.end
            if token.possessive and not token.key.endswith("s"):
                key += "s"
                if (longer := self._names.get(key)) and _may_have_lost_apostrophe(longer, token):
                    name, last = longer, token.end + 2
            if name and (support := _support(name, context, start, end)) is not None:
                yield end - start, _Match(name.tickers, context.tokens[start].start, last, support - name.needs)

    def _ticker_at(self, context: Context, start: int, line: str) -> Iterator[tuple[int, _Match]]:
        """A watched ticker in capitals, with no `$`."""
        first = context.tokens[start]
        if first.text != first.text.upper():
            return
        for end, last in enumerate(context.tokens[start : start + 2], start + 1):
            written = line[first.start : last.end]
            if written.isupper() and (ticker := ticker_of(written)) in self._tickers:
                support = context.support_for_ticker(start, end)
                bracketed = context.is_bracketed(start, end) and not _abbreviates(context, start)
                needs = self._support_needed_by(ticker, bracketed)
                if support > Support.NONE or needs == Support.NONE:
                    yield end - start, _Match((ticker,), first.start, last.end, support - needs)

    def _support_needed_by(self, ticker: str, bracketed: bool) -> int:
        word = ticker.lower()
        is_known = lexicon.zipf(word) > 0 or lexicon.is_common_word(word)
        if bracketed and not is_known:
            return Support.NONE
        if len(ticker) < 3 or (is_known and not lexicon.is_common_word(word)):
            # Acronyms such as AI and NHS stand beside any word, so only a mention elsewhere in the text settles it.
            return Support.COMPANY_WORD + 1
        if is_known:
            return Support.COMPANY_WORD
        # Funds choose tickers that spell something, such as REIT and EBIT.
        return Support.GRAMMAR if len(ticker) == 3 or ticker in self._names.funds else Support.CAPITAL


def _as_written(names: Iterable[Words], text: str) -> list[str]:
    """The text's own spellings of these names, cleaned."""
    cleaned, found = clean(text), []
    for words in names:
        patterns = (re.sub("'?s$", "'?s", re.escape(word)) for word in words)
        found += re.findall(r"\b" + r"\W{0,3}(?:and )?".join(patterns), cleaned)
    return found


def _publishers(line: str) -> set[int]:
    """The positions of the characters that name who published the line. A name with a legal form is a subject."""
    return {
        at
        for match in _PUBLISHER.finditer(line)
        if not match[1] or (match.start() > 15 and match[1].split()[-1].strip(".").lower() not in LEGAL_FORMS)
        for at in range(*match.span())
    }


def _support(name: Name, context: Context, start: int, end: int) -> Support | None:
    """None where these words cannot be the name, whatever the rest of the text says."""
    tokens = context.tokens[start:end]
    if name.any_case:
        return Support.NONE
    if len(tokens) > len(name.words) and not _may_be_one_word(tokens, context):
        return None
    if not _has_capitals(tokens):
        # Posts write "nvidia", which can be nothing else, and "apple stock", but "apple" is a fruit.
        is_coined = len(tokens) == 1 and len(tokens[0].key) > 5 and not _is_word(tokens[0])
        if name.kind != Kind.SHORT and (following := context.after(end)) and following.text == "stock":
            return Support.GRAMMAR
        return Support.NONE if is_coined and name.needs == Support.NONE else None
    if len(tokens) == 1 and context.follows_first_name(start):
        return None
    if name.needs == Support.NONE:
        return Support.NONE
    keys = tuple(token.key for token in context.tokens[max(0, start - 1) : end + 1])
    if phrases_that_are_no_company().intersection(pairwise(keys)):
        return None
    # "Cathay Pacific" is not Cathay General Bancorp, but "Teva Pharm" is Teva Pharmaceutical.
    if name.kind != Kind.WELL_KNOWN and context.name_goes_on(end):
        rest = name.company[len(name.words) :]
        if not (rest and rest[0].startswith(context.tokens[end].key)):
            return None
    return context.support_for_name(start, end) or None


def _has_capitals(tokens: Sequence[Token]) -> bool:
    first, *rest = tokens
    return first.is_capitalised and all(
        token.is_capitalised or token.key.isdigit() or token.gap == "." or token.key in lexicon.FUNCTION_WORDS
        for token in rest
    )


def _may_be_one_word(tokens: Sequence[Token], context: Context) -> bool:
    """Whether words may be a name written apart: "JP Morgan" is JPMorgan, but "Service Now" is not ServiceNow."""
    words = [token for token in tokens if token.key != "and"]
    if len(words) < len(tokens):
        return True
    if len(words[-1].key) == 1 or any(token.key in lexicon.FUNCTION_WORDS for token in words):
        return False
    return context.case_is_evidence or not all(map(_is_word, words))


def _may_have_lost_apostrophe(name: Name, token: Token) -> bool:
    """The SEC lists Lowe's as "Lowes", but "World's" is not Worlds Inc, nor "GM's" GMS Inc."""
    if name.words[-1].endswith("'s"):
        return True
    is_plain = name.kind != Kind.WELL_KNOWN and token.text != token.text.upper()
    return is_plain and (len(name.words) > 1 or lexicon.zipf(token.key) < lexicon.FAMILIAR)


def _is_word(token: Token) -> bool:
    return len(token.key) > 1 and lexicon.is_common_word(token.key)


def _abbreviates(context: Context, position: int) -> bool:
    """Whether a word is the initials of those before it, as in "Federal Trade Commission (FTC)"."""
    letters = context.tokens[position].key
    before = [token.key[0] for token in context.tokens[max(0, position - 10) : position] if token.is_capitalised]
    return "".join(before).endswith(letters)


def _with_list_support(matches: list[_Match], line: str) -> list[_Match]:
    """In "Walmart and Target" the certain name vouches for its neighbour, if that lacks only a little."""
    supported = list(matches)
    pairs = [(at, at + 1) for at in range(len(matches) - 1)]
    for one, other in [*pairs, *(pair[::-1] for pair in reversed(pairs))]:
        left, right = supported[min(one, other)], supported[max(one, other)]
        is_list = _BETWEEN_LIST_ITEMS.fullmatch(line, left.end, right.start)
        if is_list and supported[one].margin >= 0 and supported[other].margin == -1:
            supported[other] = replace(supported[other], margin=0)
    return supported
