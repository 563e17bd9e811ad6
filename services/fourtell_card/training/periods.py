"""The split by time, and the fingerprints by which a model recognises its own training file."""

import numpy as np

from fourtell.errors import InvalidInput
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.inputs.spec import Periods

_VALIDATION_FROM, _TEST_FROM = 0.7, 0.85


def choose_periods(
    times: np.ndarray, splits: np.ndarray, validation_from: int | None, test_from: int | None, gap: int
) -> Periods:
    """What is not given comes from the `split` column, or else from shares of 70, 15 and 15 per cent."""
    if (splits != "").any():
        never = int(times.max()) + 1
        test_from = test_from or int(times[splits == "test"].min(initial=never))
        if validation_from is None and (splits == "validation").any():
            validation_from = int(times[splits == "validation"].min())
        if times[splits == "train"].max(initial=0) > min(test_from, validation_from or never):
            raise InvalidInput(
                "the split column does not follow time, and card models must: leave it out with --drop split"
            )
    if test_from is None:
        later = times[times >= validation_from] if validation_from else times
        test_from = (
            int(np.quantile(later, 0.5 if validation_from else _TEST_FROM)) if len(later) else int(times.max()) + 1
        )
    if validation_from is None:
        earlier = times[times < test_from]
        validation_from = int(np.quantile(earlier, _VALIDATION_FROM / _TEST_FROM)) if len(earlier) else test_from
    return Periods(validation_from=validation_from, test_from=test_from, gap=gap)


def in_period(periods: Periods, times: np.ndarray, split: str) -> np.ndarray:
    return {
        "train": times < periods.validation_from - periods.gap,
        "validation": (times >= periods.validation_from) & (times < periods.test_from - periods.gap),
        "test": times >= periods.test_from,
        "all": np.ones(len(times), bool),
    }[split]


def fingerprints(payments: PaymentColumns) -> np.ndarray:
    """A fingerprint of each payment: a short hash of its time and amount."""
    cents = np.rint(np.nan_to_num(payments.amount) * 100).astype(np.uint64)
    mixed = (payments.time.astype(np.uint64) * np.uint64(1_000_003) + cents) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(28)).astype(np.int64)
