"""Calibration and the threshold, chosen alike for every sarcasm method."""

from collections.abc import Sequence

import numpy as np

from fourtell.inference.bundle import VALIDATION_LOSS, Manifest
from fourtell.inference.calibration import Calibration
from fourtell.offline.text.examples import Example, labels_of, rows_by_source, source_weights
from fourtell.text.measures import text_profile
from fourtell_sarcasm.constants import FEATURES_VERSION, LABELS

FALSE_ALARMS = 0.08


def calibrated_manifest(
    method: str, train: Sequence[Example], validation: Sequence[Example], raw: np.ndarray, false_alarms: float
) -> Manifest:
    """Most real text is sincere, so the threshold goes by the share of sincere texts flagged, not by F1."""
    labels, weights = labels_of(validation), source_weights(validation)
    calibration, sincere = Calibration.fit(raw, labels, weights), labels == 0
    threshold = np.quantile(
        calibration.apply(raw)[sincere, 1], 1 - false_alarms, weights=weights[sincere], method="inverted_cdf"
    )
    return Manifest(
        domain="sarcasm",
        method=method,
        features_version=FEATURES_VERSION,
        labels=LABELS,
        calibration=calibration,
        # Never call a text sarcastic that is more likely sincere.
        thresholds={"sarcastic": max(0.5, float(threshold))},
        training_data=rows_by_source(train),
        profile=text_profile([example.text for example in validation], calibration.apply(raw)[:, 1]),
        figures={VALIDATION_LOSS: calibration.log_loss(raw, labels, weights)},
    )
