"""Card payments as the feature store's events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fourtell.conditions.values import plain
from fourtell.feature_store.events import Event, EventBatch
from fourtell.feature_store.features import Feature
from fourtell.feature_store.sources import Source
from fourtell_card.entities import SERIALISED, entity_key
from fourtell_card.features.columns import PaymentColumns, hours, tags
from fourtell_card.features.definitions import FEATURES, compute_features
from fourtell_card.features.stored import DECLINED, FRAUD, STORED_FEATURES
from fourtell_card.hashing import FILE_HASHER, Hasher
from fourtell_card.payment import Payment
from fourtell_card.rates import ExchangeRates


@dataclass(frozen=True)
class CardSource(Source):
    name: str = "card"
    features: Sequence[Feature] = STORED_FEATURES
    number_fields: Sequence[str] = ("amount", "hour", "latitude", "longitude")
    text_fields: Sequence[str] = ("merchant", "category", "currency")
    flags: Sequence[str] = (FRAUD, DECLINED)
    serialised: frozenset[str] = SERIALISED
    # The model's currency.
    unit: str = "USD"
    converted_field: str = "amount"
    derived: dict[str, str] = field(
        default_factory=lambda: {"fraud_probability": ""} | {feature.name: feature.entity for feature in FEATURES}
    )
    # Takes a namespace.
    rates_of: Callable[[str], ExchangeRates] = lambda namespace: ExchangeRates()
    hasher_for: Callable[[str], Hasher] = lambda namespace: FILE_HASHER
    find_readers: Callable[[], dict[str, str]] = dict

    def event(self, payment: Payment) -> Event:
        """A refund is not counted. It is stored so that it is answered once, and erased with its card."""
        redacted = payment.redacted
        optional = {
            "merchant": plain(redacted.merchant),
            "category": plain(redacted.category),
            "currency": payment.currency,
            "time_zone": payment.time_zone,
            "attributes": redacted.attributes,
        }
        fields: dict[str, Any] = {name: value for name, value in optional.items() if value}
        fields["amount"], fields["fingerprint"] = payment.amount, payment.fingerprint
        if payment.latitude is not None:
            fields["latitude"], fields["longitude"] = payment.latitude, payment.longitude
        if payment.currency not in ("", self.unit) and (rate := self.rate_of(payment)) > 0:
            fields["rates"] = {self.unit: rate}
        counted = not payment.is_refund
        return Event(
            payment.key, payment.namespace, payment.time, payment.known_time, payment.entities, fields, {}, counted
        )

    def _rate(self, namespace: str, currency: str, time: int) -> float:
        return 1.0 if currency in ("", self.unit) else self.rates_of(namespace).rate(currency, self.unit, time)

    def rate_of(self, payment: Payment) -> float:
        """What one unit of its currency is in the model's. NaN if that is not known."""
        return self._rate(payment.namespace, payment.currency, payment.time)

    def _amount(self, event: Event) -> float:
        """At the rate that it was converted at when it was stored, if that was into this currency."""
        fields = event.fields
        stored_rate = fields.get("rates", {}).get(self.unit)
        return fields["amount"] * (stored_rate or self._rate(event.namespace, fields.get("currency", ""), event.time))

    def column(self, events: Sequence[Event], name: str) -> np.ndarray:
        match name:
            case "amount":
                return np.array([self._amount(event) for event in events], float)
            case "hour":
                times = np.array([event.time for event in events], np.int64)
                return hours(times, [event.fields.get("time_zone", "") for event in events])
            case "category_tag":
                return tags(event.fields.get("category", "") for event in events)
            case "merchant" | "category" | "currency":
                usual = self.unit if name == "currency" else ""
                return np.array([event.fields.get(name, usual) for event in events], object)
        return super().column(events, name)

    def entity_key(self, namespace: str, kind: str, written: str) -> int:
        return entity_key(self.hasher_for(namespace), kind, written)

    def derive(self, events: EventBatch, stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        features = compute_features(PaymentColumns.of_entities(events), stored)
        return dict(zip(features.schema.names, features.values.T, strict=True))

    def readers(self) -> dict[str, str]:
        return self.find_readers()
