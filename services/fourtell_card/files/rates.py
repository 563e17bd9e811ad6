"""Reads a file of exchange rates: a row for each day and currency, or the European Central Bank's table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.feature_store.features import DAY
from fourtell.offline.tables.money import CODES
from fourtell.offline.tables.reader import Columns, read_table
from fourtell.offline.tables.table import Table
from fourtell.settings import load
from fourtell_card.rates import DatedRate, ExchangeRates, checked_rate
from fourtell_card.settings import CardSettings

_ALIASES = {
    "date": ("day", "time"),
    "currency": ("code", "ccy"),
    "usd_per_unit": ("rate", "dollars"),
    "units_per_usd": ("per_usd",),
} | dict.fromkeys(sorted(CODES), ())
# The key among a table's attachments.
_RATES = "rates"


def _positive(table: Table, column: str) -> pl.Series:
    """The bank writes N/A for a currency that it did not quote on that day."""
    values = table.numbers(column, table.text(column).replace("N/A", None))
    table.flag((values <= 1e-9) | (values >= 1e9), column, "must be a rate above 0")
    return values


def _dollars_by_currency(table: Table) -> list[tuple[pl.Series | str, pl.Series]]:
    if "currency" in table:
        column = "units_per_usd" if "units_per_usd" in table else "usd_per_unit"
        table.require(column)
        currencies, values = table.text("currency").str.to_uppercase(), _positive(table, column)
        table.flag(~currencies.str.contains("^[A-Z]{3}$").fill_null(False), "currency", "must be a code such as EUR")
        table.flag(values.is_null(), column, "is empty")
        return [(currencies, values if column == "usd_per_unit" else 1 / values)]
    if "USD" not in table or "EUR" in table:
        raise InvalidInput(
            f"{table.path} must have the columns date, currency and usd_per_unit, or else be the European Central "
            "Bank's table, with a date and a column for each currency"
        )
    table.notes.say("Each rate is taken as units of its currency for one euro")
    euro = _positive(table, "USD")
    return [
        ("EUR", euro),
        *((code, euro / _positive(table, code)) for code in table.headers if code in CODES - {"USD"}),
    ]


def read_rates(path: Path, columns: Columns) -> list[DatedRate]:
    """Without a column of dates, the rates are today's."""
    table = read_table(path, _ALIASES, columns)
    days = (
        table.times("date", "UTC") // DAY if "date" in table else pl.repeat(now_micros() // DAY, len(table), eager=True)
    )
    table.flag(days.is_null(), "date", "is empty")
    by_currency = _dollars_by_currency(table)
    table.require_clean()
    rates = []
    for currencies, dollars in by_currency:
        rows = pl.DataFrame({"line": table.lines, "currency": currencies, "day": days, "dollars": dollars})
        for line, *rate in rows.drop_nulls().iter_rows():
            try:
                rates.append(checked_rate(*rate))
            except InvalidInput as problem:
                raise InvalidInput(f"{path}, row {line}, {problem}") from None
    return rates


def attach_rates(tables: Sequence[Table], rates: ExchangeRates) -> None:
    for table in tables:
        table.attachments[_RATES] = rates


def rates_from_file(tables: Sequence[Table], path: Path, columns: Columns) -> None:
    attach_rates(tables, ExchangeRates(load(CardSettings).rates).with_rates(read_rates(path, columns)))


def rates_for(table: Table) -> ExchangeRates:
    return table.attachments.get(_RATES) or ExchangeRates(load(CardSettings).rates)
