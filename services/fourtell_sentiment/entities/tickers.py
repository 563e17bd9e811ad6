"""Ticker symbols: their share classes and exchange suffixes, and the ways that texts write them."""

import re
from collections.abc import Iterator

# The suffix that Yahoo Finance gives each exchange's tickers, and the names that texts give the exchange.
_EXCHANGES_BY_SUFFIX = {
    "": "NYSE,NYSE AMERICAN,NYSEAMERICAN,NYSE ARCA,NYSEARCA,NYSEMKT,AMEX,NASDAQ,NASDAQGS,NASDAQGM,NASDAQCM,CBOE,BATS,"
    "OTC,OTCQB,OTCQX,OTCMKTS,OTCPK",
    "AS": "AMS",
    "AX": "ASX",
    "BO": "BSE,BOM",
    "CN": "CSE",
    "CO": "CPH",
    "DE": "XETRA,ETR",
    "F": "FRA",
    "HE": "HEL",
    "HK": "HKEX,SEHK,HKG",
    "JO": "JSE",
    "KS": "KRX",
    "L": "LSE,LON,AIM",
    "MC": "BME",
    "MI": "BIT",
    "MX": "BMV",
    "NS": "NSE",
    "NZ": "NZX",
    "OL": "OSE",
    "PA": "EPA",
    "SA": "BVMF",
    "SI": "SGX",
    "SS": "SSE,SHA",
    "ST": "STO",
    "SW": "SIX,SWX",
    "SZ": "SZSE",
    "T": "TYO",
    "TA": "TASE",
    "TO": "TSX",
    "TW": "TWSE,TPE",
    "V": "TSXV,TSX-V",
}
_SUFFIXES = {exchange: suffix for suffix, names in _EXCHANGES_BY_SUFFIX.items() for exchange in names.split(",")}
_ANY_SUFFIX = "|".join(filter(None, _EXCHANGES_BY_SUFFIX))
_SHARE_CLASS = r"[.-](?:P[A-Z]|WT|WS|UN|[A-Z])"

# "$5" is money and "$7203.T" a ticker. The "-led" of "$TSLA-led" is no share class.
_CASHTAG = re.compile(
    rf"(?<![\w$])\$((?a:(?:[A-Z][A-Z0-9]{{0,11}}(?:{_SHARE_CLASS})?|\d{{3,6}})\.(?:{_ANY_SUFFIX})"
    rf"|[A-Z]{{1,6}}(?:{_SHARE_CLASS}|[.-]USD)?))(?![\w$])",
    re.IGNORECASE,
)
_ON_EXCHANGE = re.compile(
    rf"(?:(?<=[(\[,;] )|(?<=[(\[,;])|\b(?=\w+:\w))((?ai:{'|'.join(_SUFFIXES)})) ?: ?"
    rf"([A-Z0-9]{{1,12}}(?:{_SHARE_CLASS})?)(?!\w)"
)
# Reuters writes (IBM.N), (AAPL.O) and (BP.L).
_REUTERS_CODE = re.compile(rf"[(<]([A-Z0-9]{{2,12}}\.(?:N|OQ?|{_ANY_SUFFIX}))[)>]")
_NOT_COMMON_STOCK = re.compile(r"\.(?:P[A-Z]?|PR\.?[A-Z]?|W[ST]?A?|UN?|RI?|RT)$")
_FOREIGN = re.compile(rf"\.(?:{_ANY_SUFFIX})$")


def ticker_of(written: str) -> str:
    """The one spelling that the index uses: `$brk-b` is `BRK.B`."""
    return written.removeprefix("$").upper().replace("-", ".")


def tagged_tickers(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    """Each ticker that the text marks as one, with its match and the group that spells it.

    These need no watchlist: `$ACME`, `(NYSE: ACME)` and `(ACME.N)`.
    """
    if "$" in text:
        for match in _CASHTAG.finditer(text):
            yield ticker_of(match[1]), match, 0
    if ":" in text:
        for match in _ON_EXCHANGE.finditer(text):
            ticker, suffix = ticker_of(match[2]), _SUFFIXES[match[1].upper()]
            if suffix or ticker[0].isalpha():
                yield f"{ticker}.{suffix}".rstrip("."), match, 2
    for match in _REUTERS_CODE.finditer(text):
        yield re.sub(r"\.(?:N|OQ?)$", "", match[1]), match, 1


def is_common_stock(ticker: str) -> bool:
    """False where the suffix shows a preferred share, a warrant, a unit or a right."""
    return not _NOT_COMMON_STOCK.search(ticker)


def is_foreign(ticker: str) -> bool:
    return bool(_FOREIGN.search(ticker))


def are_share_classes(first: str, second: str) -> bool:
    """Whether two of one company's tickers are classes of its stock, as BRK.A and BRK.B, or GOOG and GOOGL are."""

    def roots(ticker: str) -> set[str]:
        root = ticker.split(".")[0]
        return {root, root[:-1]} if root[-1] in "ABCK" or root == "GOOGL" else {root}

    return bool(roots(first) & roots(second))
