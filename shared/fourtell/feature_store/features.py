"""A feature, declared as data."""

import re
from dataclasses import dataclass
from enum import StrEnum

# Every time and every length of time is in microseconds.
SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
# Longer than any history, and small enough that a time plus this is exact as a double.
FOREVER = 2**52
# A distinct count stops here, so that reading it never takes longer for a busier entity.
MOST_DISTINCT = 50

_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}


class Aggregate(StrEnum):
    # Of events, or with `of` of those that have a value in that field.
    COUNT = "count"
    # Values are rounded to three decimals, so that a sum does not depend on the order of adding.
    SUM = "sum"
    MEAN = "mean"
    # How many different values of a field, or different entities of another kind.
    DISTINCT = "distinct"
    # The same, without the value that the asking event has itself.
    DISTINCT_OTHERS = "distinct_others"
    # Seconds since the first event, or with `of` since the first that shared the asking event's value.
    FIRST_SEEN = "first_seen"
    # Seconds since the latest event.
    LAST_SEEN = "last_seen"
    # A row of `size` values of a field, newest first.
    RECENT = "recent"
    # A row of `size` counts by UTC day. The first is the day of the question, taken whole.
    DAILY = "daily"


@dataclass(frozen=True)
class Feature:
    name: str
    # The kind of entity, such as "device".
    entity: str
    aggregate: Aggregate
    # A field or a kind of entity.
    of: str = ""
    # A window leaves out its far edge: an event that is exactly one hour old is not in the last hour.
    window: int = FOREVER
    # A CEL condition on an event's fields. Only events that meet it count.
    where: str = ""
    # Only events that were known to have this flag count.
    flag: str = ""
    size: int = 0
    # For DAILY: days younger than this are left at 0.
    youngest_day: int = 0


def duration(written: str) -> int:
    """A length of time such as 90s, 10m, 6h or 30d. Raises ValueError for anything else."""
    if not (match := re.fullmatch(r"([1-9][0-9]{0,3})([smhd])", written)):
        raise ValueError("must be a number of seconds, minutes, hours or days, such as 90s, 10m, 6h or 30d")
    return int(match[1]) * _UNITS[match[2]]
