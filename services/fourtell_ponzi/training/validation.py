"""Completes a manifest with its feature names, and with drift references and a loss from out-of-fold scores."""

from sklearn.metrics import log_loss

from fourtell.inference.bundle import VALIDATION_LOSS, Manifest
from fourtell.inference.histograms import SCORE, profile_of
from fourtell_ponzi.features import COLUMNS, FEATURE_NAMES, WATCHED
from fourtell_ponzi.training.stacking import Stacking, TopLearner


def with_validation(manifest: Manifest, stacking: Stacking, top: TopLearner) -> Manifest:
    outputs, rows = stacking.unseen_outputs()
    ponzi = top.probabilities(outputs, rows)
    manifest.settings["features"] = list(FEATURE_NAMES)
    manifest.profile = profile_of({SCORE: ponzi} | {name: rows.features[:, COLUMNS[name]] for name in WATCHED})
    manifest.figures[VALIDATION_LOSS] = float(log_loss(rows.truth, ponzi))
    return manifest
