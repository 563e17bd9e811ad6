"""The default model's three boosted experts.

Two of them know schemes by resemblance: one reads opcode counts, and one the hashed vocabulary and the data flow.
They are sharp on what is like their training data, and say little about anything else. The third reads only what a
contract does and what its functions are called, each in a fixed direction, so it cannot learn a compiler or an era.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from fourtell_ponzi.features import COLUMNS, FEATURE_GROUPS
from fourtell_ponzi.simulation.measures import ANY_ASSET_NAMES
from fourtell_ponzi.training.examples import Examples


def _names(*groups: str) -> list[str]:
    return [name for group in groups for name in FEATURE_GROUPS[group]]


# What each expert reads, in the order of `Experts.outputs`.
EXPERT_FEATURES = (
    _names("counts"),
    _names("vocabulary", "structure", "coin_behaviour"),
    _names("behaviour", "lexicon"),
)
# The simulation saw the payments to be refunds, transfers or prizes.
INNOCENT = ("refunds_in_full", "pays_whoever_is_named", "winners_by_chance")
# float32 probabilities nearer than this to 0 or 1 have no usable log-odds.
LEAST_PROBABILITY = 1e-4

_REASSURING = """
    return_is_modest principal_is_returned commission_needs_no_deposit deposit_buys_something reward_is_minted
    reward_in_other_asset reward_is_funded payee_is_the_one_named pays_a_prize issues_a_token funded_functions_named
"""
_GAINS = ("early_investors_gain", "gain_without_guessed_rate", "later_deposits_pay_earlier", "winners", "best_multiple")
_DIRECTIONS = (
    dict.fromkeys((*EXPERT_FEATURES[2], *_GAINS), 1)
    | dict.fromkeys((*_REASSURING.split(), *INNOCENT), -1)
    | {"takes_one_price": 0}
)
_TREES = {"objective": "binary:logistic", "base_score": 0.1, "min_child_weight": 0.3, "max_bin": 32}
# With few families of schemes and many features, trees that each see little of both generalise best.
_SHAPES = (
    {"max_depth": 5, "eta": 0.06, "colsample_bytree": 0.02, "subsample": 0.6, "max_bin": 8},
    {"max_depth": 7, "eta": 0.05, "colsample_bytree": 0.05, "subsample": 0.6},
    {"max_depth": 3, "eta": 0.1, "colsample_bytree": 0.4},
)
# The weight of a row's copy in which the simulation found nothing, and of one in which no name is known.
_DROPOUT_WEIGHT = 0.3


def columns_of(names: Sequence[str]) -> list[int]:
    return [COLUMNS[name] for name in names]


@dataclass(frozen=True)
class Experts:
    boosters: tuple[xgboost.Booster, ...]

    @classmethod
    def fit(cls, rounds: int, seed: int, examples: Examples) -> "Experts":
        def grow(expert: int, rows: xgboost.DMatrix, rounds: int) -> xgboost.Booster:
            directions = tuple(_DIRECTIONS.get(name, 0) for name in EXPERT_FEATURES[expert])
            settings: dict[str, Any] = _TREES | _SHAPES[expert] | {"seed": seed, "monotone_constraints": directions}
            return xgboost.train(settings, rows, rounds)

        deployed = examples.deployed()
        counts, flows = (
            xgboost.DMatrix(deployed.features[:, columns_of(names)], deployed.labels, weight=deployed.weights)
            for names in EXPERT_FEATURES[:2]
        )
        longer = rounds * 3 // 2
        return cls((grow(0, counts, longer), grow(1, flows, longer), grow(2, _with_dropout(examples), rounds)))

    def outputs(self, examples: Examples) -> np.ndarray:
        """Log-odds, with a column for each expert."""
        pairs = zip(self.boosters, EXPERT_FEATURES, strict=True)
        ponzi = np.column_stack(
            [each.inplace_predict(examples.features[:, columns_of(names)]) for each, names in pairs]
        )
        return np.log(np.maximum(ponzi, LEAST_PROBABILITY)) - np.log(np.maximum(1 - ponzi, LEAST_PROBABILITY))


def _with_dropout(examples: Examples) -> xgboost.DMatrix:
    """On new code the simulation may fail to get in, or the names may be new. Either must serve alone."""
    features = examples.features[:, columns_of(EXPERT_FEATURES[2])]
    blanked = [
        np.where(np.isin(EXPERT_FEATURES[2], names), 0, features) for names in (ANY_ASSET_NAMES, _names("lexicon"))
    ]
    weights = np.outer([1, _DROPOUT_WEIGHT, _DROPOUT_WEIGHT], examples.weights).ravel()
    return xgboost.DMatrix(np.vstack([features, *blanked]), np.tile(examples.labels, 3), weight=weights)
