"""Fits the target encoding of amount, category and hour."""

import numpy as np
import xgboost

from fourtell_card.features.columns import PaymentColumns, tags
from fourtell_card.inputs.target_encoding import UNKNOWN_HOUR, TargetEncoding

_AMOUNT_BANDS, _MOST_CATEGORIES = 120, 40


def fit_target_encoding(payments: PaymentColumns, true_labels: np.ndarray, categories: list[str]) -> TargetEncoding:
    """Small trees smooth the counts of each cell. Every payment also counts under "unknown"."""
    categories = categories[-_MOST_CATEGORIES:]
    # Bands are narrow where either class is dense.
    quantiles = np.linspace(0, 1, _AMOUNT_BANDS // 2 + 1)[1:]
    by_class = [np.quantile(payments.amount[true_labels == label], quantiles) for label in np.unique(true_labels)]
    edges = np.unique(np.round(np.concatenate(by_class), 2))
    shape = (len(categories) + 1, UNKNOWN_HOUR + 1, len(edges) + 1)
    cells = TargetEncoding(categories, edges, np.empty(0)).cells(
        tags(payments.category), payments.hour, payments.amount
    )
    counts = np.zeros((2, *shape))
    np.add.at(counts, (true_labels, *cells), 1)
    counts[:, -1] += 0.2 * counts[:, :-1].sum(axis=1)
    counts[:, :, -1] += 0.2 * counts[:, :, :-1].sum(axis=2)

    grid = np.indices(shape).reshape(3, -1).T.astype(np.float32)
    grid[grid[:, 0] == len(categories), 0] = np.nan
    grid[grid[:, 1] == UNKNOWN_HOUR, 1] = np.nan
    # The day cut at noon as well as at midnight, so that one split can take the night.
    grid = np.column_stack([grid, (grid[:, 1] + 12) % 24])
    labels, filled = np.nonzero(counts.reshape(2, -1))
    rows = xgboost.DMatrix(grid[filled], labels, weight=counts.reshape(2, -1)[labels, filled])
    rate = (true_labels.sum() + 1) / (len(true_labels) + 2)
    settings = {"objective": "binary:logistic", "eta": 0.15, "max_depth": 6, "base_score": rate, "max_delta_step": 2}
    margins = xgboost.train(settings, rows, 100).inplace_predict(grid, predict_type="margin")
    return TargetEncoding(
        categories, edges, np.round(margins.astype(float) - np.log(rate / (1 - rate)), 2).reshape(shape)
    )
