"""Every card feature, declared once: its name, its reason code, its sentence and how it is computed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fourtell.feature_store.features import MOST_DISTINCT, SECOND
from fourtell_card.entities import LINKING_FIELDS
from fourtell_card.features.batch import FeatureBatch, FeatureSchema
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.stored import DAYS, LINKED_DAYS, RECENT, SETTLED_AGE, WINDOWS

_EARTH_RADIUS_KM = 6371.0
_WINDOW_WORDS = {"10m": "10 minutes", "1h": "hour", "6h": "6 hours", "24h": "24 hours"}
_ENTITY_WORDS = {"ip": "IP address", "email": "e-mail address", "bin": "BIN"}
_RATE_DAYS = (3, 7, 30)
_AGES = np.arange(DAYS)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _youngest(days: np.ndarray) -> np.ndarray:
    return np.where(days.any(axis=1), days.argmax(axis=1), np.nan)


def _median(amounts: np.ndarray) -> np.ndarray:
    """The lower median of each row's known values."""
    middle = np.maximum((~np.isnan(amounts)).sum(axis=1) - 1, 0) // 2
    return np.sort(amounts, axis=1)[np.arange(len(amounts)), middle]


class _History:
    """A batch of payments with what the feature store gave for them, and the values that several features share."""

    def __init__(self, payments: PaymentColumns, stored: Mapping[str, np.ndarray]) -> None:
        self.payments, self._stored = payments, stored
        self._everyone_has = {kind: bool(payments.keys(kind).all()) for kind in ("card", "merchant")}
        self.amounts = self.recent("amount")
        self.seconds = (payments.time[:, None] - self.recent("time")) / SECOND
        # The mean before the last 24 hours, which a burst of fraud has not yet moved.
        spent = np.round(self.total("card_sum_30d") - self.total("card_sum_24h"), 3)
        self.habit = _ratio(spent, self.total("_priced_30d") - self.total("_priced_24h"))
        self.journey = self._journey()

        self.card_frauds = self.total("_card_frauds", DAYS)
        self.merchant_frauds = frauds = self.total("_merchant_frauds", DAYS, kind="merchant")
        settled = self.total("_merchant_payments", DAYS, kind="merchant")
        self.since_good = _youngest(settled > frauds)
        # The merchant's frauds by day, since its latest settled day that had a good payment.
        self.fraud_run = np.where(self.since_good[:, None] <= _AGES, 0, frauds)
        # Up to each age. A payment that was reported before its day had settled counts too.
        self.frauds_so_far = frauds.cumsum(axis=1, dtype=float)
        ages, early = SETTLED_AGE - 1 + np.array(_RATE_DAYS), self.frauds_so_far[:, SETTLED_AGE - 1, None]
        self.fraud_rates = _ratio(self.frauds_so_far[:, ages], settled.cumsum(axis=1, dtype=float)[:, ages] + early)

    def value(self, name: str, *width: int) -> np.ndarray:
        return self._stored[name] if name in self._stored else np.full((len(self.payments), *width), np.nan)

    def total(self, name: str, *width: int, kind: str = "card") -> np.ndarray:
        """A payment with no card, or no merchant, has an empty history there."""
        if self._everyone_has[kind] and name in self._stored:
            return self._stored[name]
        return np.where(self.payments.keys(kind), self.value(name, *width).T, 0).T

    def recent(self, field: str) -> np.ndarray:
        return self.value(f"_recent_{field}", RECENT)

    def is_new(self, other: str, is_given: np.ndarray) -> np.ndarray:
        return np.where(is_given, np.isnan(self.value(f"_first_{other}")), np.nan)

    def _journey(self) -> tuple[np.ndarray, np.ndarray]:
        """Kilometres and seconds from the latest of the recent payments that has a place."""
        if np.isnan(self.payments.latitude).all():
            return self.payments.latitude, self.payments.latitude
        rows, latitudes = np.arange(len(self.payments)), self.recent("latitude")
        latest = (~np.isnan(latitudes)).argmax(axis=1)
        north, east = np.radians(latitudes[rows, latest]), np.radians(self.recent("longitude")[rows, latest])
        to_north, to_east = np.radians(self.payments.latitude), np.radians(self.payments.longitude)
        haversine = np.sin((to_north - north) / 2) ** 2
        haversine += np.cos(north) * np.cos(to_north) * np.sin((to_east - east) / 2) ** 2
        return 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))), self.seconds[rows, latest]


@dataclass(frozen=True)
class CardFeature:
    # One that begins with `_` is for models only.
    name: str
    code: str
    # With the value in `{}`. Two sentences split by `|` are for the values 0 and 1.
    sentence: str
    # None takes the feature store's value of the same name.
    compute: Callable[[_History], np.ndarray] | None = None
    # Whether a higher value may only ever raise the risk.
    rising: bool = False
    # The kind of entity whose history alone it describes.
    entity: str = ""
    # A batch in which no payment has this kind of entity does without it.
    needs: str = ""


def _in_the_last(window: str) -> str:
    return f"in the last {_WINDOW_WORDS.get(window, window[:-1] + ' days')}"


def _card_window_features(window: str) -> Iterator[CardFeature]:
    def total(name: str, code: str, sentence: str, rising: bool = False) -> CardFeature:
        return CardFeature(name, code, sentence, lambda history: history.total(name), rising, "card")

    last = _in_the_last(window)
    yield total(f"card_count_{window}", "CARD_VELOCITY", f"{{:payments}} {last}")
    yield total(f"card_sum_{window}", "CARD_SPENDING", f"{{:money}} spent {last}")
    yield CardFeature(f"card_mean_{window}", "CARD_SPENDING", f"payments averaged {{:money}} {last}", entity="card")
    yield total(f"card_declines_{window}", "CARD_DECLINES", f"{{:payments}} declined by the issuer {last}", True)


def _recent_features(back: int) -> Iterator[CardFeature]:
    which, column = f"the payment {back} before this" if back > 1 else "the last payment", back - 1
    since, was = f"{{:duration}} since {which}", f"{which} was {{:money}}"
    yield CardFeature(f"seconds_since_{back}", "PAYMENT_TIMING", since, lambda h: h.seconds[:, column], entity="card")
    yield CardFeature(f"amount_before_{back}", "RECENT_AMOUNTS", was, lambda h: h.amounts[:, column], entity="card")
    # For the target encoding.
    yield CardFeature(f"_category_before_{back}", "", "", lambda h: h.recent("category_tag")[:, column])
    yield CardFeature(f"_hour_before_{back}", "", "", lambda h: h.recent("hour")[:, column])


def _linked_features(kind: str) -> Iterator[CardFeature]:
    def feature(name: str, code: str, sentence: str, rising: bool = False) -> CardFeature:
        return CardFeature(f"{kind}_{name}", f"{kind.upper()}_{code}", sentence, None, rising, kind, kind)

    this = f"this {_ENTITY_WORDS.get(kind, kind)}"
    # A BIN is shared by strangers, so that a larger one is no riskier.
    is_personal = kind != "bin"
    for window in WINDOWS:
        last = _in_the_last(window)
        yield feature(f"count_{window}", "VELOCITY", f"{{:payments}} with {this} {last}")
        yield feature(f"sum_{window}", "SPENDING", f"{{:money}} spent with {this} {last}")
        yield feature(f"cards_{window}", "CARDS", f"{{:other cards}} with {this} {last}", is_personal)
        yield feature(f"declines_{window}", "DECLINES", f"{{:payments}} with {this} declined {last}", True)
    yield feature(f"cards_{LINKED_DAYS}d", "CARDS", f"{{:other cards}} with {this} in six months", is_personal)
    yield feature("frauds", "FRAUD_REPORTS", f"{{:payments}} with {this} reported as fraud in six months", True)


def _merchant_feature(name: str, sentence: str, compute: Callable, rising: bool = False) -> CardFeature:
    return CardFeature(f"merchant_{name}", "MERCHANT_FRAUD", sentence, compute, rising, "merchant")


def _merchant_rate(column: int, days: int) -> CardFeature:
    sentence = f"{{:.1%}} of the merchant's payments over {days} settled days were reported as fraud"
    return _merchant_feature(f"fraud_rate_{days}d", sentence, lambda h: h.fraud_rates[:, column], True)


def _new_to_the_card(kind: str) -> CardFeature:
    def compute(history: _History) -> np.ndarray:
        return history.is_new(kind, (history.payments.keys(kind) != 0) & (history.payments.keys("card") != 0))

    this = f"this {_ENTITY_WORDS.get(kind, kind)}"
    sentence = f"the card has been used with {this} before|the card's first payment with {this}"
    return CardFeature(f"new_{kind}", f"NEW_{kind.upper()}", sentence, compute, True, needs=kind)


# fmt: off
FEATURES = (
    CardFeature("amount", "AMOUNT", "the amount is {:money}", lambda h: h.payments.amount),
    CardFeature("hour", "TIME_OF_DAY", "paid in the hour from {:02.0f}:00", lambda h: h.payments.hour),
    *(feature for window in WINDOWS for feature in _card_window_features(window)),
    *(feature for back in range(1, RECENT + 1) for feature in _recent_features(back)),
    CardFeature("amount_to_habit", "UNUSUAL_AMOUNT", "the amount is {:.1f} times the card's usual payment",
                lambda h: _ratio(h.payments.amount, h.habit)),
    CardFeature("amount_to_recent_median", "UNUSUAL_AMOUNT", "the amount is {:.1f} times the median of recent payments",
                lambda h: _ratio(h.payments.amount, _median(h.amounts))),
    CardFeature("mean_24h_to_habit", "CARD_SPENDING", "payments in the last 24 hours were {:.1f} times the usual size",
                lambda h: _ratio(h.value("card_mean_24h"), h.habit)),
    CardFeature("recent_max_to_habit", "RECENT_AMOUNTS", "a recent payment was {:.1f} times the usual size",
                lambda h: _ratio(np.fmax.reduce(h.amounts, axis=1), h.habit)),
    CardFeature("new_merchant", "NEW_MERCHANT", "the card has paid this merchant before|first payment at this merchant",
                lambda h: h.is_new("merchant", h.payments.keys("merchant") != 0)),
    CardFeature("new_category", "NEW_CATEGORY",
                "the card has paid in this category before|first payment in this category",
                lambda h: h.is_new("category", h.payments.category != "")),
    CardFeature("travel_km", "TRAVEL", "{:,.0f} km from the last payment", lambda h: h.journey[0], True),
    CardFeature("travel_kmh", "TRAVEL", "getting here from the last payment takes {:,.0f} km/h",
                lambda h: h.journey[0] * 3600 / np.maximum(h.journey[1], 60), True),
    CardFeature("card_frauds", "CARD_FRAUD_REPORTS", "{:payments} on this card reported as fraud in six weeks",
                lambda h: h.card_frauds.sum(axis=1), True, "card"),
    CardFeature("card_frauds_14d", "CARD_FRAUD_REPORTS", "{:payments} on this card reported as fraud in two weeks",
                lambda h: h.card_frauds[:, :14].sum(axis=1), True, "card"),
    *(_merchant_rate(column, days) for column, days in enumerate(_RATE_DAYS)),
    _merchant_feature("frauds", "{:payments} at this merchant reported as fraud in six weeks",
                      lambda h: h.frauds_so_far[:, -1], True),
    _merchant_feature("fraud_run", "{:payments} in a row at this merchant reported as fraud",
                      lambda h: h.fraud_run.sum(axis=1), True),
    _merchant_feature("fraud_run_days", "the merchant's run of fraud began {:days} ago",
                      lambda h: DAYS - 1 - _youngest(h.fraud_run[:, ::-1] > 0)),
    _merchant_feature("days_since_fraud", "the merchant's latest reported fraud was {:days} ago",
                      lambda h: _youngest(h.merchant_frauds > 0)),
    _merchant_feature("days_since_good", "the merchant's latest settled good payment was {:days} ago",
                      lambda h: h.since_good),
    *map(_new_to_the_card, ("device", "ip")),
    *(feature for kind in LINKING_FIELDS.values() for feature in _linked_features(kind)),
)
# fmt: on
# Those that callers and rules see.
FEATURE_NAMES = tuple(feature.name for feature in FEATURES if feature.code)
# The values at which some features stop rising.
FEATURE_LIMITS = {name: MOST_DISTINCT for name in FEATURE_NAMES if "_cards_" in name}


@lru_cache(256)
def features_for(kinds: frozenset[str], declared: tuple[str, ...]) -> tuple[Sequence[CardFeature], FeatureSchema]:
    """The features of payments that have these kinds of entity."""
    features = [feature for feature in FEATURES if not feature.needs or feature.needs in kinds]
    features += [CardFeature(name, "", "") for name in declared]
    return features, FeatureSchema(feature.name for feature in features)


def compute_features(
    payments: PaymentColumns, stored: Mapping[str, np.ndarray], declared: tuple[str, ...] = ()
) -> FeatureBatch:
    """`stored` is what the feature store gave for the payments. `declared` names the user's own features in it."""
    features, schema = features_for(frozenset(payments.entities.keys() & LINKING_FIELDS.values()), declared)
    history = _History(payments, stored)
    columns = [feature.compute(history) if feature.compute else history.value(feature.name) for feature in features]
    return FeatureBatch(payments, schema, np.array(columns, np.float32).T)
