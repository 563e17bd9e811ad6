"""When stories were published, from the dates in a file's column or in a feed."""

from collections.abc import Sequence

import polars as pl

from fourtell.feature_store.features import DAY
from fourtell.offline.tables import cells

# A time of day, a Unix time, or a number with a fraction.
_SHOWS_THE_TIME = r":|^\d{9,}$|^\d+\.\d+$"


def at_days_end(times: pl.Series, written: pl.Series, zone: str, date_order: str | None = None) -> pl.Series:
    """Moves each time that was written as a date alone to the last moment of its day.

    The story may have come at any hour, and counting it from midnight would let a backtest see it early.
    """
    words = cells.text(written)
    is_date = ~words.str.contains(_SHOWS_THE_TIME)
    # Spreadsheets and data frames write dates with a midnight.
    if len(words) > 1 and words.drop_nulls().str.contains(r"[T ]00:00(:00(\.0+)?)?( ?[A-Za-z+-].*)?$").all():
        return times + DAY - 1
    if not is_date.any():
        return times
    # The next midnight is worked out in local time, since a day can have 23 or 25 hours.
    local_ends = cells.times(words.set(~is_date.fill_null(False), None), date_order=date_order) + DAY - 1
    return cells.times(local_ends.cast(pl.Datetime("us")), zone).fill_null(times)


def feed_times(written: Sequence[str], zone: str) -> list[int | None]:
    """Microseconds since 1970 for each of a feed's dates, or None for one that cannot be read for sure."""
    column = pl.Series(written, dtype=pl.String)
    try:
        times = at_days_end(cells.times(column, zone), column, zone)
    except cells.Ambiguous:
        # Some date could have its day or its month first. The others are still good.
        return [feed_times([each], zone)[0] if len(written) > 1 else None for each in written]
    return [time if time and time > 0 else None for time in times]
