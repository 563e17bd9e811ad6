"""Features for payments that are all in memory: a file, or the store's export."""

import numpy as np

from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.card_history import card_pasts
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.definitions import SCHEMA, compute_features
from fourtell_card.features.fraud_reports import LabelChanges, ReportIndex


def point_in_time_features(payments: PaymentColumns, labels: LabelChanges) -> FeatureBatch:
    """What each payment would have seen, had they been sent one by one as they became known."""
    values = np.empty((len(payments), len(SCHEMA.names)), np.float32)
    if len(payments):
        index = ReportIndex(payments, labels)
        for rows, past in card_pasts(payments):
            values[rows] = compute_features(payments.take(rows), past, index.reports(rows)).values
    return FeatureBatch(payments, SCHEMA, values)
