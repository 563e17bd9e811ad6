"""Features for payments that are all in memory: a file, or the store's export."""

import numpy as np

from fourtell_card.features.card_history import card_pasts
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.definitions import FEATURES, FeatureBatch, describe
from fourtell_card.features.fraud_reports import LabelChanges, ReportIndex
from fourtell_card.features.history import RECENT


def point_in_time_features(payments: PaymentColumns, labels: LabelChanges) -> FeatureBatch:
    """What each payment would have seen, had they been sent one by one as they became known."""
    count = len(payments)
    whole = FeatureBatch(
        payments, np.empty((count, len(FEATURES)), np.float32), np.empty((count, RECENT, 2), np.float32)
    )
    if count:
        index = ReportIndex(payments, labels)
        for rows, past in card_pasts(payments):
            part = describe(payments.take(rows), past, index.reports(rows))
            whole.values[rows], whole.earlier[rows] = part.values, part.earlier
    return whole
