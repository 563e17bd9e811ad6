"""The features' names, and the vector that a bundle reads.

A name keeps its meaning for good, so a new meaning gets a new name. A bundle lists the names that it reads, and a
stored profile holds its features by name, so adding a feature disturbs neither.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fourtell.errors import SetupError
from fourtell.inference.bundle import Manifest
from fourtell_ponzi.counts import COUNT_NAMES
from fourtell_ponzi.flow.structure import ANY_ASSET_STRUCTURE_NAMES, STRUCTURE_NAMES
from fourtell_ponzi.lexicon import LEXICON_NAMES
from fourtell_ponzi.simulation.measures import ANY_ASSET_NAMES, COIN_NAMES
from fourtell_ponzi.vocabulary import VOCABULARY_NAMES

FEATURE_GROUPS = {
    "counts": COUNT_NAMES,
    "vocabulary": VOCABULARY_NAMES,
    "structure": STRUCTURE_NAMES,
    "coin_behaviour": COIN_NAMES,
    "behaviour": (*ANY_ASSET_NAMES, *ANY_ASSET_STRUCTURE_NAMES),
    "lexicon": LEXICON_NAMES,
}
FEATURE_NAMES = tuple(name for names in FEATURE_GROUPS.values() for name in names)
COLUMNS = {name: column for column, name in enumerate(FEATURE_NAMES)}
# Those whose drift is watched.
WATCHED = (*STRUCTURE_NAMES, *ANY_ASSET_NAMES)

# A bundle of version 2 lists no names. It reads the counts, the vocabulary, and then these.
_VERSION_2_NAMES = """
    pays pays_stored_caller pays_stored_referrer pays_in_loop amount_from_deposits amount_grows_with_time
    pays_others_on_deposit payee_by_chance pays_from_array pays_from_mapping pays_last_caller pays_queue_head
    pays_up_a_chain pays_callers_upline pays_chosen_item pays_argument pays_caller pays_caller_a_multiple
    pays_caller_by_the_clock pays_investor_in_loop pays_investor_a_multiple pays_investor_unscaled
    pays_investor_the_balance pays_investor_this_deposit pays_investor_if_funded pays_investor_if_owner_says
    pays_fixed_account pays_a_fee pays_if_lucky pays_after_outside_call saves_caller saves_deposit
    saves_caller_in_array saves_caller_in_variable saves_multiple_of_deposit saves_deposit_by_caller
    saves_time_by_caller saves_argument credits_another functions deposit_functions deposit_in_fallback
    deposit_functions_with_arguments deposit_functions_with_deadline paying_functions open_writing_functions
    calling_functions token_functions chance_functions creating_functions destroying_functions early_investors_gain
    gain_without_guessed_rate later_deposits_pay_earlier winners winners_head_start deposits_passed_back
    investors_paid_by_deposits best_multiple days_to_gain gain_by_referral deposits_accepted share_to_investors
    share_to_operators refunds refunds_in_full pays_whoever_is_named one_takes_the_pot winners_by_chance
"""


def features_read_by(manifest: Manifest) -> Sequence[str]:
    names = manifest.settings.get("features") or (*COUNT_NAMES, *VOCABULARY_NAMES, *_VERSION_2_NAMES.split())
    if missing := [name for name in names if name not in COLUMNS]:
        raise SetupError(f"the Ponzi model reads a feature that this release does not compute: {missing[0]}")
    return names


class FeatureVector:
    """Lays a contract's features out in the order of some names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._columns = {name: column for column, name in enumerate(names)}
        counts = [(self._columns[name], place) for place, name in enumerate(COUNT_NAMES) if name in self._columns]
        self._count_columns, self._count_places = np.array(counts, int).reshape(-1, 2).T
        # Vocabulary is stored only where the code has it.
        self._required = self._columns.keys() - {*COUNT_NAMES, *VOCABULARY_NAMES}

    def can_be_made_from(self, named: Mapping[str, float]) -> bool:
        """False for features that were computed before one of the names existed."""
        return not named or self._required <= named.keys()

    def of(self, counts: np.ndarray, named: Mapping[str, float]) -> np.ndarray:
        """With nothing `named`, as for a listing without operands, all but the counts are NaN."""
        vector = np.full(len(self._columns), 0 if named else np.nan, np.float32)
        vector[self._count_columns] = counts[self._count_places]
        for name, value in named.items():
            if name in self._columns:
                vector[self._columns[name]] = value
        return vector
