"""Imports an XGBoost JSON model that was trained elsewhere."""

from pathlib import Path

import numpy as np
import orjson
import xgboost
from pydantic import BaseModel, Field

from fourtell.conditions.values import ATTRIBUTE, attribute_key
from fourtell.errors import InvalidInput
from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.offline.training.export import best_trees, export_booster
from fourtell.offline.training.job import Job
from fourtell.progress import note
from fourtell_card.constants import FEATURES_VERSION, LABELS
from fourtell_card.features.definitions import FEATURE_NAMES, FEATURES
from fourtell_card.inputs.spec import BOOSTER, INPUT, InputSpec, Periods
from fourtell_card.settings import LABEL_DELAY_DAYS, Currency
from fourtell_card.training.gains import input_gains

_WITHOUT_CARDS = {feature.name for feature in FEATURES if feature.needs and feature.entity}


class Options(BaseModel, extra="forbid"):
    currency: Currency = "USD"
    # The model's inputs in order, with commas between, if it was saved without names.
    features: str = ""
    review: float = Field(default=0.5, gt=0, le=1)
    decline: float = Field(default=0.9, gt=0, le=1)


def _load(path: Path) -> xgboost.Booster:
    try:
        # Read as JSON first: XGBoost would also take its older binary formats.
        objective = orjson.loads(content := path.read_bytes())["learner"]["objective"]["name"]
        booster = xgboost.Booster(model_file=bytearray(content))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InvalidInput(f"{path} is not a model saved by XGBoost as JSON: {str(error).splitlines()[0]}") from None
    if objective != "binary:logistic" or "c" in (booster.feature_types or ()):
        raise InvalidInput(f"{path} must have the objective binary:logistic, and only number inputs")
    return booster


def import_model(source: str, job: Job) -> Manifest:
    """An input that has the name of one of our features is that feature. Any other is a number attribute."""
    options, booster = job.options(Options), _load(Path(source))
    names = options.features.split(",") if options.features else booster.feature_names or []
    keys = [attribute_key(name.removeprefix(ATTRIBUTE)) for name in names]
    if len(set(keys)) != booster.num_features():
        raise InvalidInput(f"name the model's {booster.num_features()} inputs, in order, with --set features=A,B")
    if texts := {"category", "merchant", "time"} & set(keys):
        raise InvalidInput(f"how {min(texts)} was made a number is not known: name that input as an attribute")
    inputs = [
        key if key in FEATURE_NAMES and not name.startswith(ATTRIBUTE) else ATTRIBUTE + key
        for key, name in zip(keys, names, strict=True)
    ]
    note(f"Inputs: {', '.join(inputs)}")
    booster = best_trees(booster)
    booster.feature_names = booster.feature_types = None
    booster.save_model(job.folder / BOOSTER)
    rng = np.random.default_rng(job.seed)
    export_booster(
        booster,
        INPUT,
        rng.normal(size=(500, len(inputs))) * 10.0 ** rng.integers(4, size=(500, len(inputs))),
        job.folder / GRAPH,
    )

    gains = input_gains(booster, inputs)
    input_spec = InputSpec(
        currency=options.currency,
        uses_cards=any(
            name in FEATURE_NAMES and name not in ("amount", "hour") and name not in _WITHOUT_CARDS for name in inputs
        ),
        label_delay_days=LABEL_DELAY_DAYS,
        inputs=inputs,
        reliance={
            name: gains[name] / sum(gains.values())
            for name in sorted(gains, key=lambda name: -gains[name])
            if name not in FEATURE_NAMES
        },
        periods=Periods(validation_from=0, test_from=0),
    )
    return Manifest(
        domain="card",
        method="imported",
        features_version=FEATURES_VERSION,
        labels=LABELS,
        thresholds={"review": options.review, "decline": max(options.review, options.decline)},
        settings=input_spec.model_dump(),
        notes=[f"Imported from {Path(source).name}. It is not calibrated, and has no profile for drift or budgets."],
    )
