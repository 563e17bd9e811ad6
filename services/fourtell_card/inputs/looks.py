"""How a payment looks on its own, and how the card's recent ones looked.

A look is the log of how much more often payments of that amount, category and hour were fraud in
training. A burst of fraud is a row of payments that each look a little wrong, which sums and counts miss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson

from fourtell_card.features import COLUMNS, Described
from fourtell_card.history.past import RECENT
from fourtell_card.payments import HOUR, SECOND, tags

LOOKS_FILE = "looks.json"
UNKNOWN_HOUR = 24
_AMOUNTS = [COLUMNS["amount"], *(COLUMNS[f"amount_before_{back}"] for back in range(1, RECENT + 1))]
_SECONDS = [COLUMNS[f"seconds_since_{back}"] for back in range(1, RECENT + 1)]
_RECENT = "RECENT_PAYMENTS"
_AS_RISKY = "looked {:lift} times as risky as the average"
# Each input's reason code and sentence.
LOOK_INPUTS = {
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
class Looks:
    categories: Sequence[str]
    amount_edges: np.ndarray
    # [category or unknown, hour or unknown, amount band]
    table: np.ndarray

    @classmethod
    def read(cls, folder: Path) -> "Looks":
        saved = orjson.loads((folder / LOOKS_FILE).read_bytes())
        return cls(saved["categories"], np.array(saved["amount_edges"]), np.array(saved["table"]))

    def write(self, folder: Path) -> None:
        saved = {
            "categories": self.categories,
            "amount_edges": self.amount_edges.tolist(),
            "table": self.table.tolist(),
        }
        (folder / LOOKS_FILE).write_bytes(orjson.dumps(saved))

    @cached_property
    def _sorted_tags(self) -> tuple[np.ndarray, np.ndarray]:
        """With one that no category has, so that the list is never empty."""
        return np.unique(np.append(tags(self.categories), np.float32(-1)), return_index=True)

    def cells(self, category_tags: np.ndarray, hours: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, ...]:
        known, numbers = self._sorted_tags
        place = np.minimum(np.searchsorted(known, category_tags), len(known) - 1)
        category = np.where(known[place] == category_tags, numbers[place], len(self.categories))
        hour = np.fmin(hours, UNKNOWN_HOUR).astype(int)
        return category, hour, np.searchsorted(self.amount_edges, amounts)

    def inputs(self, described: Described) -> dict[str, np.ndarray]:
        amounts, seconds = described.values[:, _AMOUNTS], described.values[:, _SECONDS]
        categories = np.column_stack([tags(described.payments.category), described.earlier[..., 0]])
        hours = np.column_stack([described["hour"], described.earlier[..., 1]])
        looks = np.where(np.isnan(amounts), np.nan, self.table[self.cells(categories, hours, amounts)])

        def within(limit: np.ndarray | float) -> np.ndarray:
            return np.where(seconds <= limit, looks[:, 1:], np.nan)

        def mean(values: np.ndarray) -> np.ndarray:
            known = (~np.isnan(values)).sum(axis=1)
            return np.nansum(values, axis=1) / np.where(known, known, np.nan)

        today = within((described["hour"] * 3600 + described.payments.time % HOUR / SECOND)[:, None])
        two_days = within(48 * 3600)
        columns = [*looks[:, :4].T, mean(today), np.fmin.reduce(today, axis=1), mean(within(24 * 3600))]
        columns += [mean(two_days), np.fmax.reduce(two_days, axis=1), np.nansum(two_days, axis=1)]
        return dict(zip(LOOK_INPUTS, columns, strict=True))
