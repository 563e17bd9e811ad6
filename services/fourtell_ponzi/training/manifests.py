"""What every method writes beside its graph."""

from collections.abc import Mapping
from typing import Any

from sklearn.metrics import log_loss

from fourtell.inference.bundle import VALIDATION_LOSS, DataSource, Manifest
from fourtell.inference.histograms import SCORE, profile_of
from fourtell.offline.training.job import Job
from fourtell_ponzi.constants import FEATURES_VERSION, LABELS
from fourtell_ponzi.features import COLUMNS, FEATURE_NAMES, WATCHED
from fourtell_ponzi.training.stacking import Stacking, TopLearner


def finish_bundle(
    job: Job, stacking: Stacking, top: TopLearner, options: Mapping[str, Any], threshold: float, **described: Any
) -> Manifest:
    """Saves the index of the training rows. The manifest's drift references and loss come from out-of-fold scores."""
    stacking.examples.save_index(job.folder)
    outputs, rows = stacking.unseen_outputs()
    ponzi = top.probabilities(outputs, rows)
    manifest = Manifest(
        domain="ponzi",
        features_version=FEATURES_VERSION,
        labels=LABELS,
        thresholds={"ponzi": threshold},
        settings={"options": options, "seed": job.seed, "features": list(FEATURE_NAMES)},
        training_data=[DataSource(name=table.name, rows=len(table)) for table in job.tables],
        profile=profile_of({SCORE: ponzi} | {name: rows.features[:, COLUMNS[name]] for name in WATCHED}),
        **described,
    )
    manifest.figures[VALIDATION_LOSS] = float(log_loss(rows.labels, ponzi))
    return manifest
