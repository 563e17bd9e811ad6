"""Puts a row's time together from the columns that it may be spread over: a date, a time of day and a zone."""

import polars as pl

from fourtell.offline.tables import cells
from fourtell.offline.tables.headers import column_key
from fourtell.offline.tables.table import Table

_CLOCK = r"^\d\d?:\d\d"
_WITHOUT_ZONE = r"(?i)[T ,]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]\.?m\.?)?$"


def join_date_parts(table: Table) -> None:
    """Makes `date` from columns of years, months and days, and `time` from hours and minutes, where it lacks them."""
    parts = {column_key(name): name for name in table.frame.columns if name not in table.headers}

    def join(field: str, names: list[str], separator: str) -> None:
        headers = [parts[name] for name in names if name in parts]
        joined = pl.concat_str(
            [cells.identifiers(table.frame[each]).str.zfill(2) for each in headers], separator=separator
        )
        table.frame = table.frame.with_columns(joined.alias(field)).drop(set(headers) - {field})
        table.headers[field] = "+".join(headers)
        table.notes.say(f"Fields: {field} ({table.headers[field]})")

    lacks_date = "date" not in table and parts.keys() >= {"year", "month", "day"}
    if lacks_date and ("time" not in table or _as_clocks(table.text("time")).str.contains(_CLOCK).any()):
        join("date", ["year", "month", "day"], "-")
    if "date" in table and "time" not in table and parts.keys() >= {"hour", "minute"}:
        join("time", ["hour", "minute", "second"], ":")


def _as_clocks(times: pl.Series) -> pl.Series:
    """A spreadsheet keeps a time of day as a fraction of one, and banks write 09:15:00 as 091500."""
    times = times.str.replace(r"^([01]\d|2[0-3])([0-5]\d)([0-5]\d)$", "${1}:${2}:${3}")
    fractions = times.str.extract(r"^(0(?:[.,]\d+)?)$").str.replace(",", ".").cast(pl.Float64)
    seconds = (fractions * 86_400).round().clip(0, 86_399).cast(pl.Int64)
    return (seconds * 10**9).cast(pl.Time).dt.to_string("%H:%M:%S").fill_null(times)


def written_times(table: Table, field: str, zones: pl.Series | None, date_field: str = "") -> pl.Series:
    """Each row's whole time, for `Table.times`. A time that names no zone is in its row's, from `zones`.

    A zone in the header, or one that the user gave, comes before those.
    """
    has_date = date_field in table
    kind = table.frame.schema.get(field)
    if kind and kind.is_temporal() and not has_date and (zones is None or getattr(kind, "time_zone", None)):
        return table.frame[field]
    written = cells.from_serial_dates(table.text(field))
    if has_date:
        dates = cells.from_serial_dates(table.text(date_field))
        clocks = _as_clocks(table.text(field))
        days = dates.str.replace(r"[T ]00:00(:00(\.0+)?)?$", "").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "${1}-${2}-${3}")
        joined = days + " " + clocks
        written = joined.zip_with(clocks.str.contains(_CLOCK).fill_null(False), written).fill_null(dates)
    if zone := table.zone_in_header(field) or table.zone_in_header(date_field) or table.conventions.zone:
        zones = pl.repeat(zone, len(table), eager=True)
    elif zones is None:
        return written
    return (written + " " + zones).zip_with(written.str.contains(_WITHOUT_ZONE), written).fill_null(written)
