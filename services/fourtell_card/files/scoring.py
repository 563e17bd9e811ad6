"""Scores a file's payments a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fourtell.feature_store.declarations import Declaration
from fourtell.offline.tables.table import Table
from fourtell.progress import progress
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.point_in_time import feature_set
from fourtell_card.files.attributes import flag_non_numbers
from fourtell_card.files.reading import PaymentFile, read_payments
from fourtell_card.hashing import FILE_HASHER, Hasher
from fourtell_card.policy.compiled import CompiledPolicy, Listed
from fourtell_card.scorer import ScoredBatch, Scorer

_CHUNK = 20_000


def read_for(
    scorer: Scorer,
    table: Table,
    policy: CompiledPolicy | None = None,
    declared: Sequence[Declaration] = (),
    hasher: Hasher = FILE_HASHER,
) -> PaymentFile:
    """`declared` are the user's features that the policy may read. The model brings its own."""
    input_spec = scorer.input_spec
    wanted = {*input_spec.inputs, *(policy.fields if policy else ())}
    wanted |= feature_set(all_declared(scorer, declared)).fields
    file = read_payments(table, input_spec.currency, wanted, input_spec.uses_cards, hasher)
    for key in file.payments.attributes.keys() & scorer.inputs.number_attributes:
        flag_non_numbers(table, key, file.payments.attributes[key])
    return file


def all_declared(scorer: Scorer, declared: Sequence[Declaration]) -> list[Declaration]:
    return list({each.name: each for each in (*declared, *scorer.input_spec.declared_features)}.values())


def score_in_chunks(
    scorer: Scorer,
    policy: CompiledPolicy,
    feature_batch: FeatureBatch,
    rows: np.ndarray,
    look_up_lists: Callable[[PaymentColumns], Listed] = lambda payments: {},
) -> Iterator[tuple[np.ndarray, ScoredBatch]]:
    for chunk in progress(np.split(rows, range(_CHUNK, len(rows), _CHUNK)), "Scoring"):
        features = feature_batch.take(chunk)
        yield chunk, scorer.score(features, policy, look_up_lists(features.payments))
