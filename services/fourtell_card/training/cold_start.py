"""Cold-start augmentation: copies of training payments whose cards are new or seldom used, or that lack fields.

Every deployment begins with no history, and many callers send no category. Without these rows a model
learns whatever its data's few new cards happened to be, and in simulated data they are thieves.
"""

from dataclasses import replace

import numpy as np

from fourtell.feature_store.features import DAY
from fourtell_card.entities import SERIALISED
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import card_groups
from fourtell_card.features.point_in_time import point_in_time_features
from fourtell_card.files.reading import flags_among
from fourtell_card.training.dataset import Dataset

_RESTART_DAYS, _THINNING = 6, 8
_ODD_NUMBER = 0x1E37_79B9_7F4A_7C15
_FIRST_PAYMENTS, _SHARE_OF_THE_REST = 3, 0.15


def cold_start_copies(dataset: Dataset, rng: np.random.Generator) -> tuple[np.ndarray, FeatureBatch]:
    """Some training rows, and their features under a shortened history. The choice never depends on labels."""
    rows = np.flatnonzero(
        dataset.feature_batch.payments.time <= dataset.feature_batch.payments.time[dataset.train].max()
    )
    payments = dataset.feature_batch.payments.take(rows)
    has_card = payments.keys("card") != 0
    cards, day = np.where(has_card, card_groups(payments), 0), payments.time // DAY

    def some_cards(share: float) -> np.ndarray:
        return (rng.random(cards.max() + 1) < share)[cards] if cards.any() else np.zeros(len(cards), bool)

    def blanked(values: np.ndarray, blank: object, share: float) -> np.ndarray:
        return np.where(some_cards(share) | (rng.random(len(values)) < share), blank, values)  # type: ignore[call-overload]

    # A card either starts afresh every few days, or is dealt out by whole days, which keeps bursts together.
    offset = rng.integers(10_000, size=cards.max() + 1)[cards]
    dealt = rng.integers(_THINNING, size=10_007)[(day + offset) % 10_007]
    part = np.where(some_cards(0.4), dealt, (day + offset) // _RESTART_DAYS)
    entities = {kind: blanked(keys, 0, 0.05) for kind, keys in payments.entities.items()}
    for kind in entities.keys() & SERIALISED:
        # A card's customer, device and addresses start afresh with it, or they would seem to have many cards.
        keys = payments.entities[kind] if kind == "card" else entities[kind]
        entities[kind] = np.where(keys == 0, 0, keys + part * _ODD_NUMBER)
    augmented = replace(
        payments,
        entities=entities,
        category=blanked(payments.category, "", 0.2),
        hour=blanked(payments.hour, np.nan, 0.03),
        latitude=np.where(no_place := some_cards(0.3), np.nan, payments.latitude),
        longitude=np.where(no_place, np.nan, payments.longitude),
        attributes={
            key: blanked(values, None, 0.1) if key in dataset.attributes.texts else values
            for key, values in payments.attributes.items()
        },
    )
    feature_batch = point_in_time_features(
        augmented, flags_among(dataset.flags, rows), dataset.input_spec.declared_features
    )
    early = (feature_batch["card_count_30d"] < _FIRST_PAYMENTS) & has_card
    kept = np.isin(rows, dataset.train) & (early | (rng.random(len(rows)) < _SHARE_OF_THE_REST))
    return rows[kept], feature_batch.take(np.flatnonzero(kept))
