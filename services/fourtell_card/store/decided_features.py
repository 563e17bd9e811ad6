"""The features that stored decisions were made with, in the form that a scorer takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourtell.conditions.values import ATTRIBUTE
from fourtell.decisions.log import Decision
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.snapshot import named_features, unpack_features
from fourtell_card.hashing import HASHED, key_from_hex
from fourtell_card.payment import Payment, as_columns, read_payment
from fourtell_card.redaction import is_redacted
from fourtell_card.scorer import Scorer
from fourtell_card.store.context import CardStore


def _payment(store: CardStore, scorer: Scorer, decision: Decision) -> Payment:
    details, request = decision.details, decision.request
    payment = read_payment(request, store.hasher_for(decision.namespace))
    payment.known_time = decision.time
    for kind, hashed in (("card", request.card_id.removeprefix(HASHED)), ("merchant", details.get("merchant"))):
        if hashed:
            payment.entities[kind] = key_from_hex(hashed)
    # A number that looked like a card's is stored as a token. What the model read of it is among its inputs.
    for name in scorer.inputs.number_attributes:
        if is_redacted(str(payment.attributes.get(name))):
            payment.attributes[name] = named_features(decision, store.schemas.with_id).get(ATTRIBUTE + name, np.nan)
    return payment


def stored_features(
    store: CardStore, scorer: Scorer, decisions: Sequence[Decision], rule_fields: set[str]
) -> FeatureBatch:
    """The decisions must share a feature schema, and have been made in the scorer's currency."""
    payments = [_payment(store, scorer, each) for each in decisions]
    wanted = rule_fields.union(scorer.input_spec.inputs)
    columns = as_columns(payments, lambda _: 1.0, scorer.input_spec.currency, wanted)
    schemas, rows = zip(*(unpack_features(each, store.schemas.with_id) for each in decisions), strict=True)
    # The amount is the one at that moment's exchange rate.
    amounts = np.array([each.details.get("amount", each.request.amount) for each in decisions], float)
    return FeatureBatch(replace(columns, amount=amounts), schemas[0], np.array(rows))
