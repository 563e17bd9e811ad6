"""Chooses which of a file's other columns a model may learn from."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from fourtell.conditions.values import as_numbers, number_of
from fourtell.errors import InvalidInput
from fourtell.ranking import Ranking
from fourtell_card.features.columns import codes
from fourtell_card.files.attributes import attribute_columns, flag_non_numbers, why_private
from fourtell_card.files.reading import PaymentFile
from fourtell_card.inputs.attributes import word_of
from fourtell_card.redaction import holds_card_number, is_contact_detail

_SAMPLE = 50_000
_FEWEST_FRAUDS = 10


@dataclass
class Screened:
    numbers: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    # With the reason for each.
    left_out: dict[str, str] = field(default_factory=dict)


def _is_numbers(values: np.ndarray) -> bool:
    if values.dtype != object:
        return True
    numbers = [number_of(value) for value in values[:_SAMPLE]]
    return sum(number is None for number in numbers) < 0.05 * sum(number == number for number in numbers)


def why_unfit(file: PaymentFile, key: str, values: np.ndarray) -> str | None:
    """Why a column is an identifier or a personal detail, or stands in for the time or the card."""
    header = attribute_columns(file.table)[key]
    if reason := why_private(header):
        return reason
    rows = np.unique(np.linspace(0, len(values) - 1, _SAMPLE).astype(int))
    sample = [value for value in values[rows].tolist() if word_of(value)]
    distinct = set(sample)
    texts = [str(value).removesuffix(".0") for value in sample[:: 1 + len(sample) // 1000]]
    if sum(map(holds_card_number, texts)) >= len(texts) / 2:
        return "card numbers, or empty"
    if sum(map(is_contact_detail, texts)) >= len(texts) / 10:
        return "a personal detail"
    if file.table.frame[header].dtype.is_temporal():
        return "a date"
    if not _is_numbers(values):
        return "an identifier, or free text" if len(distinct) > max(50, len(sample) / 2) else None
    numbers = as_numbers(values[rows])
    if len(distinct) > 50 and len(distinct) > 0.99 * len(sample) and np.nansum(numbers % 1) == 0:
        return "an identifier"
    both = pl.DataFrame({"value": numbers, "time": file.payments.time[rows], "card": file.payments.keys("card")[rows]})
    both = both.drop_nans()
    if len(distinct) > 2 and abs(both.select(pl.corr("value", "time", method="spearman")).item() or 0) > 0.99:
        return "it follows the time"
    cards = both["card"].n_unique()
    if 20 < cards < len(both) / 3 and len(distinct) > cards / 2 and both.n_unique(["card", "value"]) == cards:
        return "it identifies the card"
    return None


def _gives_label_away(values: np.ndarray, true_labels: np.ndarray) -> bool:
    """True if the column alone finds nearly every fraud, or is filled in for many frauds and nothing else."""
    fraud, filled = true_labels == 1, ~np.isnan(values)
    if fraud.sum() < _FEWEST_FRAUDS:
        # With so few, only a perfect split is more than luck.
        blanks_lowest = np.nan_to_num(values, nan=-np.inf)
        frauds, others = blanks_lowest[fraud], blanks_lowest[~fraud]
        return bool(fraud.sum() > 2 and (frauds.min() > others.max() or frauds.max() < others.min()))
    if (filled & fraud).sum() > max(_FEWEST_FRAUDS, 0.3 * fraud.sum()) and fraud[filled].mean() > 0.99:
        return True
    stride = max(1, len(true_labels) // _SAMPLE)
    rows = np.flatnonzero(fraud | (np.arange(len(true_labels)) % stride == 0))
    weights = np.where(fraud[rows], 1, stride)
    tree = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=5, random_state=0)
    tree.fit(values[rows, None], fraud[rows], weights)
    true, false = Ranking(fraud[rows], tree.predict_proba(values[rows, None])[:, -1]).counts(weights)
    return bool(((true >= 0.9 * true[-1]) & (false <= 0.01 * true)).any())


def _by_fraud_rate(values: np.ndarray, true_labels: np.ndarray) -> np.ndarray:
    numbers = codes(map(word_of, values))
    counts = np.bincount(numbers)
    rates = np.bincount(numbers, true_labels) / np.maximum(counts, 1)
    return np.where(numbers == 0, np.nan, np.where(counts >= 3, rates, true_labels.mean())[numbers])


def screen(
    file: PaymentFile, candidates: list[str], rows: np.ndarray, true_labels: np.ndarray, trusted: list[str]
) -> Screened:
    """`rows` are the training rows, and `true_labels` their labels. Stops at a column that gives the label away."""
    found, headers = Screened(), attribute_columns(file.table)
    for key, values in file.payments.attributes.items():
        if key not in candidates:
            continue
        if key not in trusted and (reason := why_unfit(file, key, values)):
            found.left_out[headers[key]] = reason
            continue
        is_numbers = _is_numbers(values)
        if is_numbers:
            flag_non_numbers(file.table, key, values)
            file.table.require_clean()
        ordered = as_numbers(values[rows]) if is_numbers else _by_fraud_rate(values[rows], true_labels)
        if key not in trusted and _gives_label_away(ordered, true_labels):
            raise InvalidInput(
                f"the column {headers[key]} gives the label away, so a model that read it would fail on live "
                f"payments. Leave it out with --drop {headers[key]}, or, if it really is known when a payment "
                f"is made, add --set keep={headers[key]}"
            )
        (found.numbers if is_numbers else found.texts).append(key)
    return found
