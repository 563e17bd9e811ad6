"""Refuses a file in which a column looks like the time, the currency or the card, and would be passed over."""

import shlex
from collections.abc import Callable

import polars as pl

from fourtell.conditions.values import ATTRIBUTE
from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells, money
from fourtell.offline.tables.headers import column_key, split_qualifier, words_of
from fourtell.offline.tables.table import Table
from fourtell_card.files.attributes import other_columns

_SAMPLE_ROWS, _MOST = 100, 0.8
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "created", "ts", "dt", "when", "datum", "fecha"}
_CLOCK = r"\d:\d\d"
_CARD_ID_WORDS = {"id", "number", "no", "nr", "num", "token", "hash", "ref", "reference", "alias", "key"}
# These stand in for a card where a file has none.
_OWNERS = ("customerid", "accountid")
_OWNER_WORDS = ("user", "customer", "account", "client")
_FEWEST_TO_DOUBT_CARDS = 10


def _mostly(matches: pl.Series) -> bool:
    return len(matches) > 0 and matches.sum() >= _MOST * len(matches)


def _is_time(words: set[str], values: pl.Series) -> bool:
    if not (words & _TIME_WORDS or _mostly(values.str.contains(_CLOCK))) or "birth" in words:
        return False
    try:
        return _mostly(cells.times(cells.from_serial_dates(values)).is_not_null())
    except cells.Ambiguous:
        return True


def _is_time_of_day(words: set[str], values: pl.Series) -> bool:
    return _mostly(values.str.contains(f"^\\d?{_CLOCK}")) or (
        _mostly(values.str.contains(_CLOCK)) and _is_time(words, values)
    )


def _is_currency(words: set[str], values: pl.Series) -> bool:
    is_named = bool(words & {"currency", "ccy"}) and _mostly(values.str.len_chars() <= 3)
    return is_named or _mostly(values.str.to_uppercase().is_in(list(money.CODES)))


def _is_card(words: set[str], values: pl.Series) -> bool:
    if words & {"device", "browser", "gift", "loyalty", "type", "brand", "holder"} or not len(values):
        return False
    return bool(words & {"fingerprint", "pan"} or (words & {"card", "cc"} and words & _CARD_ID_WORDS))


def _is_guessed(table: Table) -> bool:
    """Whether the card's column was taken for its name alone, with no layout or `--map` to say so."""
    return "card_id" not in table.layout.columns


def _is_owner(table: Table) -> bool:
    return column_key(table.headers["card_id"]) in _OWNERS


def _no_card_repeats(table: Table) -> bool:
    cards = table.text("card_id").drop_nulls()
    return len(cards) >= _FEWEST_TO_DOUBT_CARDS and cards.is_unique().all()


def _refuse_card_within_owner(table: Table) -> None:
    """Some exports number each customer's cards from 0, so the number alone would merge all customers."""
    owners = [name for name in table.frame.columns if name == "customer_id" or column_key(name) in _OWNER_WORDS]
    if "card_id" in table and owners and _is_guessed(table) and table.text("card_id").str.contains(r"^\d\d?$").all():
        pairs = pl.DataFrame({"owner": table.text(owners[0]), "card": table.text("card_id")}).unique()
        if len(pairs) >= 2 * pairs["card"].n_unique():
            card, owner = table.headers["card_id"], table.headers.get(owners[0], owners[0])
            joined, alone = shlex.quote(f"card_id={owner}+{card}"), shlex.quote(f"card_id={card}")
            raise InvalidInput(
                f"{table.path}: {card} looks like a number among one customer's cards. "
                f"Give --map {joined}, or --map {alone} if it is not"
            )


def _missing_fields(table: Table) -> dict[str, Callable[[set[str], pl.Series], bool]]:
    missing: dict[str, Callable[[set[str], pl.Series], bool]] = {}
    if "time" not in table and "date" not in table:
        missing["time"] = _is_time
    elif (
        "time" not in table and not table.text("date").head(_SAMPLE_ROWS).str.contains(rf"{_CLOCK}|^[\d.]{{9,}}$").any()
    ):
        missing["time"] = _is_time_of_day
    in_header = split_qualifier(table.headers.get("amount", ""))[1].upper() in money.CODES
    if "currency" not in table and not table.conventions.currency and not in_header:
        missing["currency"] = _is_currency
    if "card_id" not in table or (_is_guessed(table) and _is_owner(table)):
        missing["card_id"] = _is_card
    elif _is_guessed(table) and _no_card_repeats(table):
        missing["card_id"] = lambda words, values: _is_card(words, values) and not values.is_unique().all()
    return missing


def refuse_unread_fields(table: Table) -> None:
    _refuse_card_within_owner(table)
    if "card_id" in table and _no_card_repeats(table):
        table.notes.say("No card comes twice, so no payment has an earlier one to be compared with")
    if not (missing := _missing_fields(table)):
        return
    found: dict[str, list[str]] = {}
    for header in other_columns(table).values():
        if not header.startswith(ATTRIBUTE):
            values = cells.text(table.frame[header].drop_nulls().head(_SAMPLE_ROWS)).drop_nulls()
            for field, looks_like in missing.items():
                if looks_like(set(words_of(header)), values):
                    found.setdefault(field, []).append(header)
    advice = [
        f"{' or '.join(headers)} looks like the {field.removesuffix('_id')}: give "
        f"--map {shlex.quote(f'{field}={headers[0]}')}, or --drop {shlex.quote(headers[0])} if it is not"
        for field, headers in found.items()
    ]
    if advice:
        raise InvalidInput(f"{table.path} has a column that would not be read. {'. '.join(advice)}")
