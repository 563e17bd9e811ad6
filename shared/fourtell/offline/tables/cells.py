"""Converts a column as people spell it. A cell that cannot be read becomes null."""

import contextlib
import itertools
from collections.abc import Mapping

import orjson
import polars as pl

from fourtell.offline.tables import zones

SPLITS = ("train", "validation", "test")
SPLIT_WORDS = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "dev": 1, "test": 2}
YES_OR_NO = {"1": 1, "0": 0, "true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0}

_ROUNDED_NUMBER = r"^\d(?:[.,]\d+[eE]\+?|[eE]\+)\d{1,2}$"
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!", "#NULL!")
_LOCAL_CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_CLOCKS = (*(clock + offset for clock in _LOCAL_CLOCKS for offset in ("", "%#z")), "")
_PLAIN_DATES = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y")
_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_SECONDS_IN_1973, _SECONDS_IN_5138 = 1e8, 1e11
_SERIAL_OF_1970, _SERIAL_OF_1980, _SERIAL_OF_2100 = 25_569, 29_221, 73_051


class Ambiguous(Exception):
    """The column can be read in two ways, and nothing in it says which."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def text(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().replace("", None)


def identifiers(values: pl.Series) -> pl.Series:
    """Null for an id that a spreadsheet has spoiled, which many different ids would share."""
    if values.dtype.is_float():
        exact = 2**24 if values.dtype == pl.Float32 else 2**53
        values = values.set((values.abs() >= exact) | (values != values.round()), None)
        return values.cast(pl.Int64, strict=False).cast(pl.String)
    # Spreadsheets keep digits as text by ="..." or a leading quote; data frames add ".0".
    words = text(values).str.replace(r"""^(?:="(.*)"|'(\d+)|(\d+)\.0)$""", "${1}${2}${3}")
    return words.set(words.str.contains(_ROUNDED_NUMBER) | words.is_in(_SPREADSHEET_ERRORS), None)


def choices(values: pl.Series, words: Mapping[str, int]) -> pl.Series:
    spelled = text(values).str.to_lowercase().str.replace(r"[.,]0+$", "").str.replace_all(r"[_-]\b", "_")
    table = {word.replace("-", "_").replace(" ", "_"): value for word, value in words.items()}
    return spelled.str.replace_all(" ", "_").replace_strict(table, default=None, return_dtype=pl.Int64)


def lists(values: pl.Series) -> list[list[str]]:
    def items(cell: object) -> list[str]:
        if isinstance(cell, str) and cell.lstrip().startswith("["):
            with contextlib.suppress(orjson.JSONDecodeError):
                cell = orjson.loads(cell)
        if isinstance(cell, list):
            return [str(item) for item in cell if item is not None]
        return [str(cell)] if cell else []

    return [items(cell) for cell in values.to_list()]


def numbers(values: pl.Series, separator: str, decimal: str | None = None) -> pl.Series:
    """Takes a decimal point or a decimal comma, thousands marks, accountants' brackets and a trailing minus."""
    if not values.dtype.is_numeric() and values.dtype != pl.Boolean:
        words = text(values).str.replace_all("\u2212", "-").str.replace(r"^(?:\((.*)\)|(\d.*?) ?-)$", "-${1}${2}")
        words = words.str.replace_all(r"(\d)[\s'\u2019](\d{3})", "${1}${2}")
        point, group = (",", r"\.") if _has_decimal_comma(words, separator, decimal) else (".", ",")
        grouped = words.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}([{point}]\d*)?$")
        words = words.set(words.str.contains(group) & ~grouped, None)
        values = words.str.replace_all(group, "").str.replace(point, ".", literal=True)
    floats = values.cast(pl.Float64, strict=False)
    return floats.set(~floats.is_finite(), None)


def _has_decimal_comma(words: pl.Series, separator: str, decimal: str | None) -> bool:
    either = words.str.contains(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$")
    comma = (~either & words.str.contains(r"^[+-]?[\d.]*,\d+([eE][+-]?\d+)?$|^[+-]?\d+(\.\d{3}){2,}$")).sum()
    point = (~either & words.str.contains(r"^[+-]?[\d,]*\.\d+([eE][+-]?\d+)?$|^[+-]?\d+(,\d{3}){2,}$")).sum()
    # Files from countries that write 1.234 for a thousand are separated by semicolons.
    doubtful = either & (words.str.contains(",") | (separator == ";"))
    if doubtful.any() and bool(comma) == bool(point):
        if decimal:
            return decimal == "comma"
        row, advice = doubtful.arg_true()[0], "give --read decimal=point or --read decimal=comma"
        raise Ambiguous(row, f"{words[row]} may have a decimal mark or a thousands mark: {advice}")
    return comma > point


def from_serial_dates(words: pl.Series) -> pl.Series:
    """Writes out a spreadsheet's dates, which count days from 1900, if all the column's numbers could be such."""
    days = words.str.extract(r"^(\d+(?:[.,]\d+)?)$").str.replace(",", ".").cast(pl.Float64)
    if not days.count() or not days.is_between(_SERIAL_OF_1980, _SERIAL_OF_2100).all():
        return words
    moments = (((days - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))
    spelling = "%Y-%m-%d" if (days == days.round()).all() else "%Y-%m-%d %H:%M:%S"
    return moments.dt.to_string(spelling).fill_null(words)


def times(
    values: pl.Series, zone: str = "", date_order: str | None = None, repeated_hour: zones.RepeatedHour = "null"
) -> pl.Series:
    """Microseconds since 1970, from dates in the usual spellings or from Unix seconds or milliseconds.

    A time that names no zone is in `zone`, or else in UTC. `date_order` is for a column that does not show its own.
    """
    if values.dtype in (pl.Datetime, pl.Date) and not zone:
        return values.dt.epoch("us")
    # 202601311405 is a date, although it could also be milliseconds in 1976.
    words = text(values).str.replace(_COMPACT_DATE + r"(\d\d)(\d\d)(\d\d)?$", "${1}-${2}-${3} ${4}:${5}:${6}")
    words = words.str.strip_suffix(":").str.replace(_COMPACT_DATE + "$", "${1}-${2}-${3}")
    found = _from_unix(words.cast(pl.Float64, strict=False))
    if found.null_count() == words.null_count():
        return found
    words = words.set(found.is_not_null(), None).str.replace(r"^(?i:mon|tue|wed|thu|fri|sat|sun)\w*,? ", "")
    # C's asctime and Twitter put the year last: Jul 14 15:07:41 +0000 2026.
    words = words.str.replace(r"^([A-Za-z]{3} +\d\d?) (\d\d:.*) (\d{4})$", "${1} ${3} ${2}")
    words, regions = zones.with_offsets(words.str.replace(r"(\d) ?(?i:([ap])\.?m\b\.?)", "${1} ${2}m"), zone)
    words = words.str.replace(r"^(\w+)[-/. ]+(\w+)[-/., ]+(\d+)(?: - | at |[T ,]+|$)", "${1}-${2}-${3} ")
    words = words.str.strip_chars()
    # Two-digit years are this century's; %Y would read them as the first century's.
    words = words.str.replace(r"^(\w{1,2}-\w+-|[A-Za-z]+-\d+-)(\d\d)( |$)", "${1}20${2}${3}")
    year_last = words.str.contains(r"^\d\d?-\d\d?-")
    parsed = _parse(words.set(year_last, None), _PLAIN_DATES)
    if year_last.any():
        parsed = parsed.fill_null(_day_or_month_first(words.set(~year_last, None), text(values), date_order))
    return found.fill_null(zones.from_local(parsed, regions, repeated_hour))


def _from_unix(stamps: pl.Series) -> pl.Series:
    seconds = stamps.zip_with(stamps < _SECONDS_IN_5138, stamps / 1000)
    plausible = seconds.is_between(_SECONDS_IN_1973, _SECONDS_IN_5138).fill_null(False)
    return (seconds.set(~plausible, None) * 1e6).round().cast(pl.Int64)


def _parse(words: pl.Series, dates: tuple[str, ...]) -> pl.Series:
    found = pl.repeat(None, len(words), dtype=pl.Int64, eager=True)
    for date, clock in itertools.product(dates, _CLOCKS):
        if found.null_count() == words.null_count():
            break
        parsed = words.set(found.is_not_null(), None).str.to_datetime(date + clock, time_unit="us", strict=False)
        found = found.fill_null(parsed.dt.epoch("us"))
    return found


def _day_or_month_first(words: pl.Series, written: pl.Series, date_order: str | None) -> pl.Series:
    day_first, month_first = _parse(words, ("%d-%m-%Y",)), _parse(words, ("%m-%d-%Y",))
    only_day_first = (day_first.is_not_null() & month_first.is_null()).any()
    only_month_first = (month_first.is_not_null() & day_first.is_null()).any()
    differing = day_first.ne_missing(month_first).arg_true()
    if only_day_first == only_month_first and len(differing):
        if date_order:
            return day_first if date_order == "day-first" else month_first
        raise Ambiguous(
            differing[0],
            f"the column does not show whether {written[differing[0]]} has the day or the month first: "
            "give --read dates=day-first or --read dates=month-first, or write dates as YYYY-MM-DD",
        )
    return day_first if only_day_first else month_first
