"""When a file's payments happened, in which zone, and in which order."""

from dataclasses import dataclass

import polars as pl

from fourtell.core import now_micros
from fourtell.feature_store.features import HOUR, SECOND
from fourtell.offline.tables import cells, zones
from fourtell.offline.tables.moments import written_times
from fourtell.offline.tables.table import Table
from fourtell_card.features.columns import NOT_A_ZONE, zone_name

# Below the smallest date that could be written as YYYYMMDD.
_MOST_ELAPSED_SECONDS = 1.9e7
# A statement that is sorted by the day of posting has a few rows out of order.
_NEWEST_FIRST_SHARE = 0.8


@dataclass(frozen=True)
class PaymentTimes:
    micros: pl.Series
    # The cardholder's zone, or else the zone or offset that the time is written in. Null for UTC.
    zones: pl.Series
    has_hours: bool


def _named_zones(table: Table) -> pl.Series:
    """The `time_zone` column, with an abbreviation such as PDT as its offset."""
    written = table.text("time_zone")
    names = {name: zone_name(zones.offset_or_region(name) or name) for name in written.drop_nulls().unique()}
    named = written.replace_strict(names, default=None, return_dtype=pl.String)
    table.flag(named.is_null() & written.is_not_null(), "time_zone", NOT_A_ZONE)
    return named


def _written_zones(written: pl.Series, default: str) -> pl.Series:
    if written.dtype != pl.String:
        zone = getattr(written.dtype, "time_zone", None) or zones.offset_or_region(default)
        found = pl.repeat(zone or None, len(written), dtype=pl.String, eager=True)
    else:
        clocks, regions = zones.with_offsets(written, default)
        found = clocks.str.extract(r"(?::\d\d|\.\d+|[mM])([+-]\d\d:\d\d)$").fill_null(regions)
    return found.replace(["", "UTC", "+00:00", "-00:00"], None)


def _elapsed_seconds(table: Table) -> pl.Series | None:
    """Anonymised data has no cards, and counts seconds from its first row."""
    if "card_id" in table or "date" in table or table.frame["time"].dtype.is_temporal():
        return None
    elapsed = cells.numbers(table.frame["time"], table.separator)
    if elapsed.null_count() >= len(table) / 2 or not elapsed.drop_nulls().is_between(0, _MOST_ELAPSED_SECONDS).all():
        return None
    words = table.text("time")
    if (elapsed != elapsed.round()).any() and not cells.from_serial_dates(words).equals(words):
        return None
    table.flag(elapsed.is_null(), "time", "is not a number of seconds")
    table.notes.say("Times (time): seconds from the first payment, so the hour is unknown")
    return (elapsed * SECOND).cast(pl.Int64)


def read_times(table: Table) -> PaymentTimes:
    named = _named_zones(table)
    if "time" not in table and "date" not in table:
        if table.text("card_id").drop_nulls().is_duplicated().any():
            table.require("time")
        table.notes.say("Times: the file has none, so each payment is taken to happen now")
        return PaymentTimes(pl.repeat(now_micros(), len(table), dtype=pl.Int64, eager=True), named, False)
    if "time" in table and (elapsed := _elapsed_seconds(table)) is not None:
        return PaymentTimes(elapsed, named, False)
    written = written_times(table, "time", named if "time_zone" in table else None, "date")
    # A payment in the hour that comes twice must not stop a year's training.
    times = table.times("time", written=written, repeated_hour="earliest")
    table.flag(times.is_null(), "time", "is empty")
    table.flag(times < 0, "time", "must not be before 1970", written)
    table.flag(times > now_micros() + HOUR, "time", "must not be more than an hour in the future", written)
    has_hours = written.dtype == pl.Datetime or written.cast(pl.String).str.contains(r":|^\d{9,}").any()
    if times.count() and not has_hours:
        table.notes.say("The dates have no times, so the hour is unknown and short windows are rough")
    default = table.zone_in_header("time") or table.conventions.zone or ""
    return PaymentTimes(times, named.fill_null(_written_zones(written, default)), has_hours)


def arrival_times(table: Table, times: pl.Series) -> pl.Series:
    """When each payment was known, for a file that does not say.

    Payments with the same time count in the file's order. Where the newest come first that would be backwards, so
    there each is known a microsecond after the one below it.
    """
    steps = times.diff().drop_nulls()
    falls, changes = int((steps < 0).sum()), int((steps != 0).sum())
    if falls <= _NEWEST_FIRST_SHARE * changes or not times.is_duplicated().any():
        return times
    table.notes.say("The newest payments come first, so those with the same time count from the bottom up")
    time = pl.col("time")
    return pl.DataFrame({"time": times}).select(time + time.cum_count(reverse=True).over(time) - 1).to_series()
