"""What card reads from the feature store. `definitions.py` computes the remaining features from these."""

from collections.abc import Iterator

from fourtell.feature_store.features import DAY, Aggregate, Feature, duration
from fourtell_card.entities import LINKING_FIELDS

# The flags of a payment.
FRAUD, DECLINED = "fraud", "declined"

WINDOWS = {name: duration(name) for name in ("10m", "1h", "6h", "24h", "3d", "7d", "30d")}
RECENT = 8
RECENT_FIELDS = ("time", "amount", "category_tag", "hour", "latitude", "longitude")
# A card's and a merchant's fraud reports are read by UTC day, for this many days.
DAYS = 43
# From this age, a day's payments have all had a week in which to be reported.
SETTLED_AGE = 8
# Chargebacks take up to four months, and a device or an e-mail address outlasts a stolen card.
LINKED_DAYS = 180
# What a card may be seen with for the first time.
NEW_TO_THE_CARD = ("merchant", "category", "device", "ip")


def _by_window(kind: str) -> Iterator[Feature]:
    for name, window in WINDOWS.items():
        yield Feature(f"{kind}_count_{name}", kind, Aggregate.COUNT, window=window)
        yield Feature(f"{kind}_sum_{name}", kind, Aggregate.SUM, "amount", window)
        yield Feature(f"{kind}_declines_{name}", kind, Aggregate.COUNT, window=window, flag=DECLINED)
        if kind == "card":
            yield Feature(f"card_mean_{name}", kind, Aggregate.MEAN, "amount", window)
        else:
            yield Feature(f"{kind}_cards_{name}", kind, Aggregate.DISTINCT_OTHERS, "card", window)


STORED_FEATURES = (
    *(feature for kind in ("card", *LINKING_FIELDS.values()) for feature in _by_window(kind)),
    *(
        Feature(f"{kind}_frauds", kind, Aggregate.COUNT, window=LINKED_DAYS * DAY, flag=FRAUD)
        for kind in LINKING_FIELDS.values()
    ),
    *(
        Feature(f"{kind}_cards_{LINKED_DAYS}d", kind, Aggregate.DISTINCT_OTHERS, "card", LINKED_DAYS * DAY)
        for kind in LINKING_FIELDS.values()
    ),
    # A payment in a currency that has no rate is counted, but not priced.
    *(Feature(f"_priced_{name}", "card", Aggregate.COUNT, "amount", WINDOWS[name]) for name in ("24h", "30d")),
    *(Feature(f"_recent_{field}", "card", Aggregate.RECENT, field, size=RECENT) for field in RECENT_FIELDS),
    *(Feature(f"_first_{other}", "card", Aggregate.FIRST_SEEN, other) for other in NEW_TO_THE_CARD),
    *(Feature(f"_{kind}_frauds", kind, Aggregate.DAILY, flag=FRAUD, size=DAYS) for kind in ("card", "merchant")),
    Feature("_merchant_payments", "merchant", Aggregate.DAILY, size=DAYS, youngest_day=SETTLED_AGE),
)
