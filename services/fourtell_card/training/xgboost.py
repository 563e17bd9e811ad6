"""The default: boosted trees over the features, the target encoding and the attributes."""

from pathlib import Path

import numpy as np
import xgboost
from pydantic import PositiveFloat, PositiveInt

from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.offline.training.export import best_trees, export_booster
from fourtell.offline.training.job import Job
from fourtell.progress import note
from fourtell_card.features.definitions import FEATURES
from fourtell_card.inputs.spec import BOOSTER, INPUT
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS
from fourtell_card.training import portable
from fourtell_card.training.dataset import DataOptions, Dataset, load_dataset
from fourtell_card.training.finish import finish
from fourtell_card.training.gains import input_gains
from fourtell_card.training.inputs import attribute_inputs, matrices

# For `train --tune`.
SEARCH = {"depth": (3, 9), "learning_rate": (0.02, 0.2)}
_DIRECTIONS = {feature.name: int(feature.rising) for feature in FEATURES}
_ENOUGH_GOOD_ROWS = 200_000


class Options(DataOptions):
    trees: PositiveInt = 600
    depth: PositiveInt = 5
    learning_rate: PositiveFloat = 0.05
    # For a model that will meet other businesses' payments, as the starter does.
    portable: bool = False


def _sampling_rates(
    inputs: np.ndarray, labels: np.ndarray, settings: dict[str, object], rng: np.random.Generator
) -> np.ndarray:
    """Each row's probability of being trained on. A weighted sample of the easy good payments is enough."""
    good = labels == 0
    if good.sum() <= _ENOUGH_GOOD_ROWS:
        return np.ones(len(labels))
    even = np.where(good, 50_000 / good.sum(), 1.0)
    rows = rng.random(len(labels)) < even
    pilot = xgboost.train(
        settings | {"eta": 0.3}, xgboost.QuantileDMatrix(inputs[rows], labels[rows], weight=1 / even[rows]), 25
    )
    return np.clip(pilot.inplace_predict(inputs) / (2 * labels.mean()), even, 1)


def _bins(inputs: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> xgboost.QuantileDMatrix:
    """Where trees may split. Fraud lies in the tails, which bins drawn at the natural rate would lump together."""
    rows = np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:20_000] for label in (0, 1)])
    return xgboost.QuantileDMatrix(inputs[rows])


def fit(dataset: Dataset, options: Options, folder: Path, seed: int) -> Manifest:
    rng = np.random.default_rng(seed)
    encoding = ENCODED_INPUTS if "card" in dataset.feature_batch.payments.entities else ()
    inputs, directions = [*dataset.feature_names, "category", *encoding, *attribute_inputs(dataset)], _DIRECTIONS
    if options.portable:
        inputs, directions = [name for name in inputs if name in portable.DIRECTIONS], portable.DIRECTIONS
    data = matrices(dataset, inputs, folder, rng)
    settings: dict[str, object] = {
        "objective": "binary:logistic",
        "eta": options.learning_rate,
        "max_depth": options.depth,
        "subsample": 0.8,
        "colsample_bytree": 0.5,
        "min_child_weight": 0.5,
        # The first steps on a rare class would otherwise be wild.
        "max_delta_step": 2,
        "monotone_constraints": tuple(directions.get(name, 0) for name in data.input_spec.inputs),
        "seed": seed,
    }
    rates = _sampling_rates(data.train, data.train_labels, settings, rng)
    rows = rng.random(len(rates)) < rates
    note(f"Growing up to {options.trees} trees on {len(data.input_spec.inputs)} inputs")
    bins = _bins(data.train, data.train_labels, rng)
    train = xgboost.QuantileDMatrix(data.train[rows], data.train_labels[rows], weight=1 / rates[rows], ref=bins)
    validation = xgboost.QuantileDMatrix(data.validation, data.validation_labels, ref=train)
    booster = best_trees(
        xgboost.train(
            settings,
            train,
            options.trees,
            evals=[(validation, "validation")],
            early_stopping_rounds=60,
            verbose_eval=False,
        )
    )
    booster.save_model(folder / BOOSTER)
    riskiest = np.argsort(-data.validation_labels, kind="stable")[:1000]
    export_booster(booster, INPUT, data.validation[riskiest], folder / GRAPH)
    return finish("xgboost", dataset, data.input_spec, folder, input_gains(booster, data.input_spec.inputs))


def train(job: Job) -> Manifest:
    options = job.options(Options)
    return fit(load_dataset(job.tables, options), options, job.folder, job.seed)
