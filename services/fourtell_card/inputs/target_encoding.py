"""A target encoding of a payment's amount, category and hour, and of those of the card's recent payments.

The encoding is the log of how much more often such payments were fraud in training. A burst of fraud is a
series of payments that are each slightly unusual, which sums and counts miss. Bundles call these inputs `look`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson

from fourtell.feature_store.features import HOUR, SECOND
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import tags
from fourtell_card.features.stored import RECENT

TARGET_ENCODING_FILE = "looks.json"
UNKNOWN_HOUR = 24
_BACK = range(1, RECENT + 1)
_AMOUNTS = ("amount", *(f"amount_before_{back}" for back in _BACK))
_HOURS = ("hour", *(f"_hour_before_{back}" for back in _BACK))
_CATEGORIES = tuple(f"_category_before_{back}" for back in _BACK)
_SECONDS = tuple(f"seconds_since_{back}" for back in _BACK)
_RECENT = "RECENT_PAYMENTS"
_AS_RISKY = "looked {:lift} times as risky as the average"
# Each input's reason code and sentence.
ENCODED_INPUTS = {
    "look": ("PAYMENT_PROFILE", "this amount, category and hour are {:lift} times as risky as the average"),
    "look_before_1": (_RECENT, f"the last payment {_AS_RISKY}"),
    "look_before_2": (_RECENT, f"the payment 2 before this {_AS_RISKY}"),
    "look_before_3": (_RECENT, f"the payment 3 before this {_AS_RISKY}"),
    "look_mean_today": (_RECENT, f"today's earlier payments {_AS_RISKY}"),
    "look_least_today": (_RECENT, f"even the plainest of today's earlier payments {_AS_RISKY}"),
    "look_mean_24h": (_RECENT, f"payments in the last 24 hours {_AS_RISKY}"),
    "look_mean_48h": (_RECENT, f"payments in the last 48 hours {_AS_RISKY}"),
    "look_most_48h": (_RECENT, f"a payment in the last 48 hours {_AS_RISKY}"),
    "look_sum_48h": (_RECENT, f"together, the payments of the last 48 hours {_AS_RISKY}"),
}


@dataclass(frozen=True)
class TargetEncoding:
    categories: Sequence[str]
    amount_edges: np.ndarray
    # [category or unknown, hour or unknown, amount band]
    table: np.ndarray

    @classmethod
    def read(cls, folder: Path) -> "TargetEncoding":
        saved = orjson.loads((folder / TARGET_ENCODING_FILE).read_bytes())
        return cls(saved["categories"], np.array(saved["amount_edges"]), np.array(saved["table"]))

    def write(self, folder: Path) -> None:
        saved = {
            "categories": self.categories,
            "amount_edges": self.amount_edges.tolist(),
            "table": self.table.tolist(),
        }
        (folder / TARGET_ENCODING_FILE).write_bytes(orjson.dumps(saved))

    @cached_property
    def _sorted_tags(self) -> tuple[np.ndarray, np.ndarray]:
        """The categories' tags and positions. The tag -1 keeps the arrays from being empty."""
        return np.unique(np.append(tags(self.categories), np.float32(-1)), return_index=True)

    def cells(self, category_tags: np.ndarray, hours: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, ...]:
        known, numbers = self._sorted_tags
        place = np.minimum(known.searchsorted(category_tags), len(known) - 1)
        category = np.where(known[place] == category_tags, numbers[place], len(self.categories))
        hour = np.fmin(hours, UNKNOWN_HOUR).astype(int)
        return category, hour, self.amount_edges.searchsorted(amounts)

    def inputs(self, features: FeatureBatch) -> np.ndarray:
        """[payment, input], in the order of ENCODED_INPUTS."""
        # Each is [payment, this one and then those before it].
        amounts, hours = features.select(_AMOUNTS), features.select(_HOURS)
        categories = np.column_stack([tags(features.payments.category), features.select(_CATEGORIES)])
        encoding = self.table[self.cells(categories, hours, amounts)]
        encoding[np.isnan(amounts)] = np.nan

        # Seconds, as [(today, 24 hours, 48 hours), payment, earlier payment].
        limits = np.empty((3, len(features), 1))
        limits[0, :, 0] = hours[:, 0] * 3600 + features.payments.time % HOUR / SECOND
        limits[1], limits[2] = 86_400, 172_800
        within = np.where(features.select(_SECONDS) <= limits, encoding[:, 1:], np.nan)
        known = ~np.isnan(within)
        sums, counts = np.where(known, within, 0).sum(axis=2), known.sum(axis=2)
        means = sums / np.where(counts, counts, np.nan)
        least_today, most = np.fmin.reduce(within[0], axis=1), np.fmax.reduce(within[2], axis=1)
        return np.array([*encoding[:, :4].T, means[0], least_today, means[1], means[2], most, sums[2]]).T
