from datetime import UTC, datetime

import polars as pl
import pytest

from fourtell.offline.tables import cells


def read(written, zone=""):
    (micros,) = cells.times(pl.Series([written]), zone)
    return micros and f"{datetime.fromtimestamp(micros / 1e6, UTC):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    "written",
    [
        "Tue, 14 Jul 2026 15:07:41 CEST",
        "14 Jul 2026 22:07 JST",
        "2026-07-14 09:07 ET",
        "2026-07-14 15:07:00 Europe/Paris",
        "2026-07-14T15:07:41.123+02:00",
        "2026-07-14T13:07z",
        "Tue, 14 Jul 2026 15:07:00 GMT+0200",
        "Tue, 14 Jul 2026 15:07:00 +0200 (CEST)",
        "2026-07-14 18:37 UTC+5:30",
        "2026-07-14 08:07 -05",
        "Tue, 14 Jul 2026 1:07 PM GMT",
        "July 14, 2026 at 9:07 a.m. EDT",
        "7/14/2026 6:07am PDT",
        "Tue, 07/14/2026 - 13:07",
        "2026/7/14 13:07:41",
        "Tue Jul 14 13:07:41 +0000 2026",
    ],
)
def test_one_moment_in_many_spellings(written):
    assert read(written) == "2026-07-14 13:07"


@pytest.mark.parametrize("written", ["2026-07-14 15:00 IST", "2026-07-14 15:00 XYZT", "2026-11-01 01:30 ET"])
def test_a_time_with_no_one_meaning_is_not_guessed(written):
    assert read(written) is None


@pytest.mark.parametrize(
    ("written", "zone", "utc"),
    [
        ("2026-01-14 09:00", "America/New_York", "2026-01-14 14:00"),
        ("2026-07-14", "America/New_York", "2026-07-14 04:00"),
        ("2026-07-14", "JST", "2026-07-13 15:00"),
        ("2026-07-14 09:00Z", "America/New_York", "2026-07-14 09:00"),
        ("1784019600", "America/New_York", "2026-07-14 09:00"),
        ("2026-07-14 15:00 IST", "Asia/Kolkata", "2026-07-14 09:30"),
        ("2026-07-14 15:00 CST", "Asia/Shanghai", "2026-07-14 07:00"),
        ("2026-07-14 15:00 IST", "America/New_York", None),
        (datetime(2026, 7, 14, 9), "ET", "2026-07-14 13:00"),  # noqa: DTZ001
        (datetime(2026, 7, 14, 9, tzinfo=UTC), "ET", "2026-07-14 09:00"),
    ],
)
def test_a_default_zone_applies_where_the_time_does_not_say(written, zone, utc):
    assert read(written, zone) == utc
