"""Payments as columns: the one form that features are computed from, for files and live calls alike."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from fourtell.conditions.values import ATTRIBUTE
from fourtell.feature_store.events import EventBatch
from fourtell.feature_store.features import HOUR, SECOND

NOT_A_ZONE = "is not an IANA time zone or a UTC offset, such as Europe/Paris or -08:00"
_OFFSET = re.compile(r"[+-]([01][0-9]|2[0-3]):[0-5][0-9]")


@dataclass(frozen=True)
class PaymentColumns:
    """Text columns hold "" and number columns NaN where nothing was given."""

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
    # Keys by kind, with 0 where a payment has none. A kind that no payment has is left out.
    entities: dict[str, np.ndarray] = field(default_factory=dict)
    # These two hold only what something reads: ids as they were sent, by field, and attributes, by key.
    ids: dict[str, np.ndarray] = field(default_factory=dict)
    attributes: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_entities(cls, events: EventBatch) -> "PaymentColumns":
        """Payments of which only the entities and the times are known."""
        texts, numbers = np.full(len(events), "", object), np.full(len(events), np.nan)
        return cls(
            texts, texts, events.time, events.known_time, numbers, numbers, numbers, numbers, texts, {**events.entities}
        )

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Any) -> "PaymentColumns":
        def taken(column: Any) -> Any:
            return {name: each[rows] for name, each in column.items()} if isinstance(column, dict) else column[rows]

        return PaymentColumns(**{name: taken(column) for name, column in vars(self).items()})

    def keys(self, kind: str) -> np.ndarray:
        return self.entities[kind] if kind in self.entities else np.zeros(len(self), np.int64)

    def values(self, name: str) -> np.ndarray:
        """A field, by the name that rules and declared features use. NaN if no payment has it."""
        if name.startswith(ATTRIBUTE):
            found = self.attributes.get(name.removeprefix(ATTRIBUTE))
        elif name == "category_tag":
            found = tags(self.category)
        elif name in ("category", "amount", "latitude", "longitude", "hour", "currency"):
            found = getattr(self, name)
        else:
            found = self.merchant_name if name == "merchant" else self.ids.get(name)
        return np.full(len(self), np.nan) if found is None else found


def codes(values: Iterable[str]) -> np.ndarray:
    """A number for each distinct text. The empty text is 0."""
    numbers = {"": 0}
    return np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int64)


def card_groups(payments: PaymentColumns) -> np.ndarray:
    """A number for each card, in the order of its first payment. A payment with no card is a card of its own."""
    cards = payments.keys("card")
    _, first, inverse = np.unique(cards, return_index=True, return_inverse=True)
    return np.where(cards == 0, -1 - np.arange(len(cards)), first.argsort().argsort()[inverse] + 1)


def tags(names: Iterable[str]) -> np.ndarray:
    """A number for each name that is the same in every process, and that float32 holds exactly."""
    return np.fromiter((zlib.crc32(name.encode()) >> 8 for name in names), np.float32)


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
