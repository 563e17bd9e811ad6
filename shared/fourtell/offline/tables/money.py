"""Amounts as they are written: with currency signs, in minor units, or with purchases as negatives."""

import polars as pl
from iso4217 import Currency

from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells
from fourtell.offline.tables.headers import split_qualifier
from fourtell.offline.tables.notes import listed, shown
from fourtell.offline.tables.table import Table

CODES = {currency.code for currency in Currency}
_DECIMALS = {currency.code: currency.exponent for currency in Currency if currency.exponent is not None}
_CODES_BY_NUMBER = {f"{currency.number:0{width}}": currency.code for currency in Currency for width in (1, 3)}
_MINOR_UNITS = ("cents", "minor", "pence")
# The currencies that each sign may stand for.
_SIGNS = {
    sign: codes.split()
    for signs, codes in {
        "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP",
        "US$": "USD",
        "C$ CA$": "CAD",
        "A$ AU$": "AUD",
        "NZ$": "NZD",
        "S$": "SGD",
        "HK$": "HKD",
        "NT$": "TWD",
        "MX$": "MXN",
        "R$": "BRL",
        "€": "EUR",
        "£": "GBP",
        "¥ ￥": "JPY CNY",
        "JP¥ 円": "JPY",
        "CN¥ 元": "CNY",
        "₹": "INR",
        "RS": "INR PKR LKR NPR",
        "₩": "KRW",
        "₽": "RUB",
        "₺": "TRY",
        "₪": "ILS",
        "₦": "NGN",
        "₱": "PHP",
        "₫": "VND",
        "₴": "UAH",
        "฿": "THB",
        "ZŁ": "PLN",
        "KČ": "CZK",
        "FT": "HUF",
        "FR": "CHF",
        "KR": "SEK NOK DKK ISK",
        "R": "ZAR",
        "RM": "MYR",
        "RP": "IDR",
    }.items()
    for sign in signs.split()
} | {code: [code] for code in CODES}
_SIGN = r"(?:([\p{L}\p{Sc}]+)\.?)?"
# A sign before or after the digits, and around them a minus or brackets.
_PARTS = rf"^([-+\u2212(]?){_SIGN}([-+\u2212(]?\d.*?)\s*{_SIGN}([-)]?)$"
# With fewer amounts than these, mostly negative ones or only whole ones may be chance.
_FEWEST_TO_DOUBT_SIGNS, _FEWEST_TO_DOUBT_UNITS = 3, 20


def is_unit(word: str) -> bool:
    """Whether the word, at the end of a header, gives the amounts' currency or unit."""
    return word.upper() in _SIGNS or word.lower() in _MINOR_UNITS


def _split(written: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each amount without its currency sign, and that sign. Letters that are no known sign stay, and so fail."""
    if written.dtype != pl.String or not written.str.contains(r"[\p{L}\p{Sc}]").any():
        return written, pl.repeat(None, len(written), dtype=pl.String, eager=True)
    words = cells.text(written).str.replace(r"([\p{L}\p{Sc}]\.?)\s+", "${1}")
    # $.50 is fifty cents, while the point in Fr.50 ends an abbreviation.
    words = words.str.replace(r"(\p{Sc})\.(\d)", "${1}0.${2}")
    opening, before, digits, after, closing = words.str.extract_groups(_PARTS).struct.unnest()
    # In "$5 CAD" the code says more than the sign.
    signs = after.fill_null(before).str.to_uppercase()
    is_known = signs.is_in(list(_SIGNS)).fill_null(False)
    return (opening + digits + closing).zip_with(is_known, words), signs.set(~is_known, None)


def _currency_of_sign(table: Table, sign: str, likely: str) -> str:
    codes = _SIGNS[sign]
    if likely in codes:
        return likely
    if len(codes) > 1 and sign != "$":
        raise InvalidInput(f"{table.path}: {sign} may be {' or '.join(codes)}. Say which with --read currency=CODE")
    return codes[0]


def _currencies(table: Table, signs: pl.Series, home: str) -> pl.Series:
    """From the amounts' header, the currency column, the amounts' own signs or `--read`, in that order."""
    given, in_header = table.conventions.currency, split_qualifier(table.headers.get("amount", ""))[1].upper()
    likely = given or home
    if in_header in _SIGNS:
        stated = pl.repeat(_currency_of_sign(table, in_header, likely), len(table), eager=True)
    else:
        stated = table.text("currency").str.to_uppercase().replace(_CODES_BY_NUMBER)
        for sign in set(stated.unique()) & _SIGNS.keys() - CODES:
            stated = stated.replace(sign, _currency_of_sign(table, sign, likely))
    for sign in signs.drop_nulls().unique():
        has_sign = (signs == sign).fill_null(False)
        table.flag(has_sign & ~stated.is_in(_SIGNS[sign]), "amount", "has the sign of another currency than its row's")
        if (unstated := has_sign & stated.is_null()).any():
            stated = stated.set(unstated, _currency_of_sign(table, sign, likely))
    return stated.fill_null(given) if given else stated


def _in_major_units(table: Table, amounts: pl.Series, currencies: pl.Series) -> pl.Series:
    in_header = split_qualifier(table.headers.get("amount", ""))[1].lower() in _MINOR_UNITS
    decimals = currencies.replace_strict(_DECIMALS | table.layout.decimals, default=2, return_dtype=pl.Int64)
    is_whole = amounts == amounts.round()
    if (table.conventions.units or ("minor" if in_header else "major")) == "minor":
        if not is_whole.all():
            example = f"{table.path}, row {table.lines[(~is_whole).arg_true()[0]]}"
            raise InvalidInput(f"{example}, amount: is not a whole number of minor units. Give --read units=major")
        return amounts / 10.0**decimals
    if not table.conventions.units and (decimals > 0).sum() >= _FEWEST_TO_DOUBT_UNITS and is_whole.all():
        table.notes.say("Every amount is a whole number. If they are cents, give --read units=minor")
    return amounts


def _with_purchases_positive(table: Table, amounts: pl.Series) -> pl.Series:
    debits = table.conventions.debits
    # Subtracting keeps a zero from becoming -0.0.
    amounts = 0 - amounts if debits == "negative" else amounts
    refunds, purchases = int((amounts < 0).sum()), int((amounts > 0).sum())
    if debits != "positive" and refunds >= _FEWEST_TO_DOUBT_SIGNS and refunds > purchases:
        fix = "positive" if debits else "negative if purchases are negative, or debits=positive if these are refunds"
        raise InvalidInput(
            f"{table.path}: the signs look reversed, since {refunds:,} of {refunds + purchases:,} amounts would be "
            f"refunds. Give --read debits={fix}"
        )
    return amounts


def _say_how_read(table: Table, written: pl.Series, amounts: pl.Series, currencies: pl.Series, home: str) -> None:
    if not amounts.count():
        return
    row = amounts.is_not_null().arg_true()[0]
    example = f"{shown(written[row])} is read as {amounts[row]:.12g} {currencies[row] or home}"
    table.notes.say(f"Amounts: {example}. Refunds: {int((amounts < 0).sum()):,}")
    unnamed = [f"{home} where the file names none"] if currencies.has_nulls() else []
    table.notes.say(f"Currencies: {listed([*currencies.drop_nulls().unique().sort(), *unnamed])}")


def _written_amounts(table: Table) -> pl.Series:
    if "credit_amount" not in table:
        return table.frame["amount"]
    debits, credits = (table.text(name).str.strip_prefix("-") for name in ("amount", "credit_amount"))
    return debits.zip_with(debits.str.contains("[1-9]").fill_null(False), "-" + credits).fill_null(debits)


def named_currencies(table: Table, home: str) -> pl.Series:
    """Each row's currency, or null where the file does not say. `home` settles a sign such as `$`."""
    return _currencies(table, _split(_written_amounts(table))[1], home)


def read_amounts(table: Table, home: str) -> tuple[pl.Series, pl.Series]:
    """Amounts in major units with refunds negative, and `named_currencies`. An amount that names none is in `home`."""
    plain, signs = _split(written := _written_amounts(table))
    currencies = _currencies(table, signs, home).alias("currency")
    amounts = _in_major_units(table, table.numbers("amount", plain), currencies.fill_null(home))
    amounts = _with_purchases_positive(table, amounts).alias("amount")
    _say_how_read(table, written, amounts, currencies, home)
    return amounts, currencies
