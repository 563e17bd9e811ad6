"""Time zones as they are written after a time of day: `CEST`, `GMT+2`, `ET` or `Europe/Paris`."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

# What to make of a local time in the hour that comes twice when the clocks go back.
RepeatedHour = Literal["null", "earliest"]

# Abbreviations with one usual meaning. The North American ones are as RFC 5322 defines them.
_NAMES_BY_OFFSET = {
    "-10:00": "HST",
    "-09:00": "AKST",
    "-08:00": "PST AKDT",
    "-07:00": "MST PDT",
    "-06:00": "CST MDT",
    "-05:00": "EST CDT",
    "-04:00": "EDT",
    "-03:00": "ADT BRT",
    "+00:00": "UTC GMT UT Z WET",
    "+01:00": "CET MEZ BST WEST WAT",
    "+02:00": "CEST MESZ EET SAST CAT",
    "+03:00": "EEST MSK EAT",
    "+05:00": "PKT",
    "+07:00": "WIB ICT",
    "+08:00": "HKT SGT AWST MYT PHT",
    "+09:00": "JST KST",
    "+09:30": "ACST",
    "+10:00": "AEST",
    "+10:30": "ACDT",
    "+11:00": "AEDT",
    "+12:00": "NZST",
    "+13:00": "NZDT",
}
_OFFSETS = {name: offset for offset, names in _NAMES_BY_OFFSET.items() for name in names.split()}
# These follow summer time, so their offset depends on the date.
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
# A time of day, and whatever follows it.
_CLOCK_AND_ZONE = r"^(.*?\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?i:[ap]m)\b)?)\s*(.*)$"
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?(?: \(?[A-Z ]+\)?)?")


@cache
def _known_regions() -> set[str]:
    return available_timezones() - {"localtime", "Factory"}


def is_zone(name: str) -> bool:
    """Whether `name` is an abbreviation with one meaning, an offset, or a name from the tz database."""
    return bool(name) and _meaning(name, "") != (name, "")


def offset_or_region(name: str) -> str:
    """`PDT` gives `-07:00`, and `ET` gives `America/New_York`. Empty for a name that has no one meaning."""
    return "".join(_meaning(name, "")) if is_zone(name) else ""


def _abbreviations(region: str) -> dict[str, str]:
    """What a region calls its winter and its summer time, with the offset of each."""
    year = datetime.now(UTC).year
    seasons = (datetime(year, month, 15, tzinfo=ZoneInfo(region)) for month in (1, 7))
    return {f"{season:%Z}": f"{season:%z}" for season in seasons}


def _meaning(written: str, default: str) -> tuple[str, str]:
    """A zone as an offset to write after the time, or else as the region whose local time it is.

    A zone that is unknown or ambiguous comes back unchanged in the offset's place, where it fails to parse.
    """
    if not written:
        return _meaning(default, "") if default else ("", "")
    name = written.strip("()[]")
    if default in _known_regions() and name.isalpha() and (offset := _abbreviations(default).get(name.upper())):
        return offset, ""
    if name.upper() in _OFFSETS:
        return _OFFSETS[name.upper()], ""
    if number := _OFFSET.fullmatch(name.upper()):
        return f"{number[1]}{number[2]:0>2}:{number[3] or '00'}", ""
    if (region := _REGIONS.get(name.upper(), name)) in _known_regions():
        return "", region
    return written, ""


def with_offsets(words: pl.Series, default: str) -> tuple[pl.Series, pl.Series]:
    """The times with each zone written as an offset, and the region of each time that is local instead.

    `default` is the zone of a time that names none. It also settles an ambiguous abbreviation, such as IST.
    """
    clocks, zones = words.str.extract_groups(_CLOCK_AND_ZONE).struct.unnest()
    zones = zones.fill_null("")
    meanings = {zone: _meaning(zone, default) for zone in zones.unique()}
    offsets, regions = (zones.replace({zone: pair[side] for zone, pair in meanings.items()}) for side in (0, 1))
    # A date alone stands for its midnight, and an offset can only follow a time of day.
    dates = words + " 00:00" + offsets if default else words
    return (clocks + offsets).fill_null(dates), regions


def from_local(times: pl.Series, regions: pl.Series, repeated_hour: RepeatedHour) -> pl.Series:
    """UTC for local times, both in microseconds. A time that a change of the clocks skips is null."""
    for region in set(regions.unique()) - {""}:
        local = times.cast(pl.Datetime("us")).dt.replace_time_zone(region, ambiguous=repeated_hour, non_existent="null")
        times = local.dt.epoch("us").zip_with(regions == region, times)
    return times
