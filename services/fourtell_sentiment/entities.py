"""Finds the companies in a text: by cashtag, and by a user's list of names and tickers."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fourtell.sentiment.v1.index_pb2 import Company
from fourtell.text.clean import clean, without_links
from fourtell_sentiment.features import mention_pattern

# Each ticker, with the cleaned spellings that stand for it in one text.
Mentions = dict[str, list[str]]

MOST_ENTITIES = 20
# With a share class or an exchange, such as $BRK.B or $SHOP.TO, but not the "-led" of "$TSLA-led".
_CASHTAG = re.compile(r"(?<![\w$])\$[a-z]{1,6}(?:[.-](?:[a-z]|to|hk|ax|de|pa|ns|sw|mi|usd))?(?![\w$])")
_WORD = re.compile(r"[^\W_]+")
_LEGAL_FORM = re.compile(
    r"(?:(?:,| &| and)? (?:inc|corp|corporation|co|company|ltd|limited|plc|llc|ag|sa|nv|group|holdings?)\.?){1,3}$"
)
# Shorter tickers, such as IT and ON, are too often words.
_SHORTEST_BARE_TICKER = 3


def ticker_of(written: str) -> str:
    return written.removeprefix("$").upper().replace("-", ".")


def _spellings(name: str) -> list[str]:
    return list(dict.fromkeys([cleaned := clean(name.replace("\0", " ")), _LEGAL_FORM.sub("", cleaned)]))


class Watchlist:
    def __init__(self, companies: Iterable[Company] = ()) -> None:
        self._spellings: Mentions = defaultdict(list)
        self._tickers: dict[str, str] = {}
        # By its first word: a spelling, its ticker, and whether it was given with capitals.
        self._names: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        for company in companies:
            ticker = ticker_of(company.ticker)
            self._tickers[ticker.lower()] = ticker
            self._spellings[ticker].append(f"${ticker.lower()}")
            for name in company.names:
                for spelling in _spellings(name):
                    if first := _WORD.search(spelling):
                        self._spellings[ticker].append(spelling)
                        self._tickers.setdefault(spelling, ticker)
                        self._names[first[0]].append((spelling, ticker, not name.islower()))

    def spellings(self, entity: str, text: str) -> list[str]:
        """Every way in which a text may refer to an entity that the caller named."""
        own = [spelling.removeprefix("$") for spelling in _spellings(entity)]
        ticker = next(filter(None, map(self._tickers.get, own)), None)
        if re.fullmatch(r"\$?[A-Z]{1,5}", entity := entity.strip()) and not text.islower():
            # The ticker ALL is not the word "all", nor ON the word "On".
            written = (bare := entity.removeprefix("$"), *([bare.capitalize()] if len(bare) > 2 else []))
            own = own if re.search(rf"\b(?:{'|'.join(written)})", text) else [f"${bare.lower()}"]
        return list(dict.fromkeys(own + (self._spellings[ticker] if ticker else [])))

    def find(self, text: str) -> Mentions:
        cleaned, text, found = clean(text), without_links(text), defaultdict(list)
        for cashtag in _CASHTAG.findall(cleaned):
            found[ticker_of(cashtag)].append(cashtag)
        for word in dict.fromkeys(_WORD.findall(text)):
            if len(word) >= _SHORTEST_BARE_TICKER and word in self._spellings and not text.isupper():
                found[word].append(word.lower())
        for word in dict.fromkeys(_WORD.findall(cleaned)):
            for spelling, ticker, capitalised in self._names.get(word, ()):
                if spelling not in cleaned:
                    continue
                mentions = len(mention_pattern([spelling]).findall(cleaned))
                # "Apple" is the company, and "apple" is not.
                if mentions > (len(re.findall(rf"(?<![\w$#]){re.escape(spelling)}s?\b", text)) if capitalised else 0):
                    found[ticker].append(spelling)
        return {ticker: list(dict.fromkeys(names)) for ticker, names in list(found.items())[:MOST_ENTITIES]}
