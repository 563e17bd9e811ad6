"""Payments as columns: the one form that features are computed from, for files and live calls alike."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
NOT_A_ZONE = "is not an IANA time zone or a UTC offset, such as Europe/Paris or -08:00"
_OFFSET = re.compile(r"[+-]([01][0-9]|2[0-3]):[0-5][0-9]")


@dataclass(frozen=True)
class PaymentColumns:
    """Text columns hold "" and number columns NaN where nothing was given."""

    card: np.ndarray
    # What identifies the merchant, and what it is called: in the store, the first is a hash.
    merchant: np.ndarray
    merchant_name: np.ndarray
    category: np.ndarray
    # Microseconds since 1970: when it happened, and when we learned of it. Row order breaks ties.
    time: np.ndarray
    known_time: np.ndarray
    # In the model's currency; NaN where there is no rate.
    amount: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    hour: np.ndarray
    # As given, for rules.
    currency: np.ndarray
    # By `attribute_key`.
    attributes: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Any) -> "PaymentColumns":
        columns = {column.name: getattr(self, column.name)[rows] for column in fields(self)[:-1]}
        return PaymentColumns(**columns, attributes={name: values[rows] for name, values in self.attributes.items()})


def codes(values: Iterable[str]) -> np.ndarray:
    """A number for each distinct text. The empty text is 0."""
    numbers = {"": 0}
    return np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int64)


def card_groups(cards: np.ndarray) -> np.ndarray:
    """A number for each card, never 0. A payment with no card is a card of its own."""
    numbers = codes(cards)
    return np.where(numbers == 0, -1 - np.arange(len(numbers)), numbers)


def tags(names: Iterable[str]) -> np.ndarray:
    """A number for each name that is the same in every process, and that float32 holds exactly."""
    return np.fromiter((zlib.crc32(name.encode()) >> 8 for name in names), np.float32)


def plain(name: str) -> str:
    """A merchant, category or other name, whatever its letter case and spacing."""
    return " ".join(name.replace("\0", " ").casefold().split())


def is_offset(zone: str) -> bool:
    return zone.startswith(("+", "-"))


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


def zone_name(written: str) -> str | None:
    """An IANA zone in its own spelling, or a UTC offset such as -08:00. None if it is neither."""
    written = written.strip()
    return written if _OFFSET.fullmatch(written) else _zone_names().get(written.casefold())


@cache
def _zone(name: str) -> tzinfo | None:
    return datetime.strptime(name, "%z").tzinfo if is_offset(name) else ZoneInfo(name)


def hours(times: np.ndarray, zones: Iterable[str]) -> np.ndarray:
    """The hour of the day in each row's zone, or in UTC where it has none."""
    found = (times // HOUR % 24).astype(np.float64)
    for row, zone in enumerate(zones):
        if zone:
            found[row] = datetime.fromtimestamp(times[row] // SECOND, _zone(zone)).hour
    return found
