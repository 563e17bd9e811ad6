"""Every card feature, declared once: its name, its reason code, its sentence and how it is computed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fourtell_card.features import history as facts
from fourtell_card.features.batch import FeatureBatch, FeatureSchema
from fourtell_card.features.columns import SECOND, PaymentColumns
from fourtell_card.features.history import DAYS, RECENT, SETTLED_AGE, WINDOWS, CardPast, Reports

_EARTH_RADIUS_KM = 6371.0
_WINDOW_WORDS = {"10m": "10 minutes", "1h": "hour", "6h": "6 hours", "24h": "24 hours"}
_RATE_DAYS = (3, 7, 30)
_AGES = np.arange(DAYS)
_DAY, _MONTH = map(list(WINDOWS).index, ("24h", "30d"))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _youngest(days: np.ndarray) -> np.ndarray:
    return np.where(days.any(axis=1), days.argmax(axis=1), np.nan)


class _Known:
    """A batch of payments with their pasts, and the values that several features share."""

    def __init__(self, payments: PaymentColumns, past: CardPast, reports: Reports) -> None:
        self.payments, self.past, self.reports = payments, past, reports
        self.counts = past.totals[..., facts.COUNT]
        self.sums = past.totals[..., facts.THOUSANDTHS] / 1000
        self.means = _ratio(self.sums, past.totals[..., facts.PRICED])
        self.amounts = past.recent[..., facts.AMOUNT]
        self.seconds = (payments.time[:, None] - past.recent[..., facts.TIME]) / SECOND
        # The mean before the last 24 hours, which a burst of fraud has not yet moved.
        earlier = past.totals[:, _MONTH] - past.totals[:, _DAY]
        self.habit = _ratio(earlier[:, facts.THOUSANDTHS] / 1000, earlier[:, facts.PRICED])
        self.journey = self._journey()

        frauds, settled = reports.merchant_frauds, reports.merchant_payments
        self.since_good = _youngest(settled > frauds)
        # The merchant's frauds by day, since its latest settled day that had a good payment.
        self.fraud_run = np.where(self.since_good[:, None] <= _AGES, 0, frauds)
        # Up to each age. A payment that was reported before its day had settled counts too.
        self.frauds_so_far = frauds.cumsum(axis=1, dtype=np.int32)
        ages, early = SETTLED_AGE - 1 + np.array(_RATE_DAYS), self.frauds_so_far[:, SETTLED_AGE - 1, None]
        self.fraud_rates = _ratio(self.frauds_so_far[:, ages], settled.cumsum(axis=1, dtype=np.int32)[:, ages] + early)

    def _journey(self) -> tuple[np.ndarray, np.ndarray]:
        """Kilometres and seconds from the latest of the recent payments that has a place."""
        rows = np.arange(len(self.payments))
        latest = (~np.isnan(self.past.recent[..., facts.LATITUDE])).argmax(axis=1)
        north, east = np.radians(self.past.recent[rows, latest, facts.LATITUDE :]).T
        to_north, to_east = np.radians(self.payments.latitude), np.radians(self.payments.longitude)
        haversine = np.sin((to_north - north) / 2) ** 2
        haversine += np.cos(north) * np.cos(to_north) * np.sin((to_east - east) / 2) ** 2
        return 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))), self.seconds[rows, latest]

    def first_time(self, column: int, names: np.ndarray) -> np.ndarray:
        return np.where(names == "", np.nan, ~self.past.familiar[:, column])


@dataclass(frozen=True)
class Feature:
    name: str
    code: str
    # With the value in `{}`. Two sentences split by `|` are for the values 0 and 1.
    sentence: str
    compute: Callable[[_Known], np.ndarray]
    # Whether a higher value may only ever raise the risk.
    rising: bool = False


def _window_features(index: int, window: str) -> Iterator[Feature]:
    last = f"in the last {_WINDOW_WORDS.get(window, window[:-1] + ' days')}"
    yield Feature(f"card_count_{window}", "CARD_VELOCITY", f"{{:payments}} {last}", lambda k: k.counts[:, index])
    yield Feature(f"card_sum_{window}", "CARD_SPENDING", f"{{:money}} spent {last}", lambda k: k.sums[:, index])
    yield Feature(
        f"card_mean_{window}", "CARD_SPENDING", f"payments averaged {{:money}} {last}", lambda k: k.means[:, index]
    )


def _recent_features(back: int) -> Iterator[Feature]:
    which = f"the payment {back} before this" if back > 1 else "the last payment"
    yield Feature(
        f"seconds_since_{back}", "PAYMENT_TIMING", f"{{:duration}} since {which}", lambda k: k.seconds[:, back - 1]
    )
    yield Feature(
        f"amount_before_{back}", "RECENT_AMOUNTS", f"{which} was {{:money}}", lambda k: k.amounts[:, back - 1]
    )


def _merchant_rate(column: int, days: int) -> Feature:
    sentence = f"{{:.1%}} of the merchant's payments over {days} settled days were reported as fraud"
    return Feature(f"merchant_fraud_rate_{days}d", "MERCHANT_FRAUD", sentence, lambda k: k.fraud_rates[:, column], True)


# fmt: off
FEATURES = (
    Feature("amount", "AMOUNT", "the amount is {:money}", lambda k: k.payments.amount),
    Feature("hour", "TIME_OF_DAY", "paid in the hour from {:02.0f}:00", lambda k: k.payments.hour),
    *(feature for index, window in enumerate(WINDOWS) for feature in _window_features(index, window)),
    *(feature for back in range(1, RECENT + 1) for feature in _recent_features(back)),
    Feature("amount_to_habit", "UNUSUAL_AMOUNT", "the amount is {:.1f} times the card's usual payment",
            lambda k: _ratio(k.payments.amount, k.habit)),
    Feature("amount_to_recent_median", "UNUSUAL_AMOUNT", "the amount is {:.1f} times the median of recent payments",
            lambda k: _ratio(k.payments.amount, _median(k.amounts))),
    Feature("mean_24h_to_habit", "CARD_SPENDING", "payments in the last 24 hours were {:.1f} times the usual size",
            lambda k: _ratio(k.means[:, _DAY], k.habit)),
    Feature("recent_max_to_habit", "RECENT_AMOUNTS", "a recent payment was {:.1f} times the usual size",
            lambda k: _ratio(np.fmax.reduce(k.amounts, axis=1), k.habit)),
    Feature("new_merchant", "NEW_MERCHANT", "the card has paid this merchant before|first payment at this merchant",
            lambda k: k.first_time(0, k.payments.merchant)),
    Feature("new_category", "NEW_CATEGORY", "the card has paid in this category before|first payment in this category",
            lambda k: k.first_time(1, k.payments.category)),
    Feature("travel_km", "TRAVEL", "{:,.0f} km from the last payment", lambda k: k.journey[0], True),
    Feature("travel_kmh", "TRAVEL", "getting here from the last payment takes {:,.0f} km/h",
            lambda k: k.journey[0] * 3600 / np.maximum(k.journey[1], 60), True),
    Feature("card_frauds", "CARD_FRAUD_REPORTS", "{:payments} on this card reported as fraud in six weeks",
            lambda k: k.reports.card_frauds.sum(axis=1), True),
    Feature("card_frauds_14d", "CARD_FRAUD_REPORTS", "{:payments} on this card reported as fraud in two weeks",
            lambda k: k.reports.card_frauds[:, :14].sum(axis=1), True),
    *(_merchant_rate(column, days) for column, days in enumerate(_RATE_DAYS)),
    Feature("merchant_frauds", "MERCHANT_FRAUD", "{:payments} at this merchant reported as fraud in six weeks",
            lambda k: k.frauds_so_far[:, -1], True),
    Feature("merchant_fraud_run", "MERCHANT_FRAUD", "{:payments} in a row at this merchant reported as fraud",
            lambda k: k.fraud_run.sum(axis=1), True),
    Feature("merchant_fraud_run_days", "MERCHANT_FRAUD", "the merchant's run of fraud began {:days} ago",
            lambda k: DAYS - 1 - _youngest(k.fraud_run[:, ::-1] > 0)),
    Feature("merchant_days_since_fraud", "MERCHANT_FRAUD", "the merchant's latest reported fraud was {:days} ago",
            lambda k: _youngest(k.reports.merchant_frauds > 0)),
    Feature("merchant_days_since_good", "MERCHANT_FRAUD", "the merchant's latest settled good payment was {:days} ago",
            lambda k: k.since_good),
)
# fmt: on
FEATURE_NAMES = tuple(feature.name for feature in FEATURES)
# The category's tag and the hour of each recent payment, which the target encoding reads.
_EARLIER = (f"_{fact}_before_{back}" for back in range(1, RECENT + 1) for fact in ("category", "hour"))
SCHEMA = FeatureSchema([*FEATURE_NAMES, *_EARLIER])


def _median(amounts: np.ndarray) -> np.ndarray:
    """The lower median of each row's known values."""
    middle = np.maximum((~np.isnan(amounts)).sum(axis=1) - 1, 0) // 2
    return np.sort(amounts, axis=1)[np.arange(len(amounts)), middle]


def compute_features(payments: PaymentColumns, past: CardPast, reports: Reports) -> FeatureBatch:
    known = _Known(payments, past, reports)
    values = np.array([feature.compute(known) for feature in FEATURES], np.float32).T
    earlier = past.recent[..., [facts.CATEGORY, facts.HOUR_OF_DAY]].reshape(len(payments), 2 * RECENT)
    return FeatureBatch(payments, SCHEMA, np.concatenate([values, earlier], axis=1, dtype=np.float32))
