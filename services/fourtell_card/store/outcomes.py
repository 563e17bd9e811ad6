"""What happened to payments after they were decided on, and the declines that features count."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import OUTCOME_AUTHORISED, OUTCOME_DECLINED
from fourtell.core import now_micros
from fourtell.errors import FourtellError, NotFound
from fourtell.feature_store.store import FeatureStore
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.features.stored import DECLINED
from fourtell_card.store.labels import NO_SUCH_PAYMENT


@dataclass(frozen=True)
class NewOutcome:
    payment: int
    outcome: int
    # None is now.
    known_time: int | None = None


def _decline_changes(outcomes: Sequence[Sequence[int]]) -> list[int]:
    """A decline stands until the same payment is authorised after all."""
    changes: list[int] = []
    for known_time, outcome in outcomes:
        if outcome == (OUTCOME_AUTHORISED if len(changes) % 2 else OUTCOME_DECLINED):
            changes.append(known_time)
    return changes


def report_outcomes(
    features: FeatureStore, connection: sa.Connection, outcomes: Sequence[NewOutcome]
) -> list[Receipt | FourtellError]:
    """A payment keeps each different outcome once, so that a report may be sent again."""
    session = features.writing(connection)
    events = session.locked_events({outcome.payment for outcome in outcomes})
    results: list[Receipt | FourtellError] = []
    changed = {}
    for new in outcomes:
        if not (event := events.get(new.payment)):
            results.append(NotFound(NO_SUCH_PAYMENT))
            continue
        # Pairs of a known time and an outcome, oldest first.
        history = event.fields.setdefault("outcomes", [])
        results.append(Receipt(added=(is_new := all(outcome != new.outcome for _, outcome in history))))
        if is_new:
            latest = max([now_micros(), *(known_time for known_time, _ in history)])
            history.append([max(event.known_time, latest if new.known_time is None else new.known_time), new.outcome])
            history.sort(key=lambda pair: pair[0])
            changed[event.id] = event
    session.set_flag(DECLINED, [(event, _decline_changes(event.fields["outcomes"])) for event in changed.values()])
    session.write()
    return results
