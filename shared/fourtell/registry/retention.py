"""Deletes the stored bundles that nothing needs any more."""

import sqlalchemy as sa

from fourtell.db.bulk import delete_rows
from fourtell.db.database import Database
from fourtell.decisions.log import decisions
from fourtell.registry.archives import bundles
from fourtell.registry.history import AUTOMATIC, model_changes, state_of

_ROLLBACKS_KEPT = 10


def prune_bundles(database: Database, signal_name: str, before: int) -> int:
    """Old candidates and old automatic updates. One that a person chose, or that made a kept decision, stays."""
    state, change = state_of(database, signal_name), model_changes.c
    needed = sa.union(
        sa.select(decisions.c.model_version).filter_by(signal=signal_name),
        sa.select(change.version).where(change.action.in_(("promote", "force")), change.author != AUTOMATIC),
    )
    kept = [*state.promoted[:1], *state.promoted[-_ROLLBACKS_KEPT:], state.shadow]
    old = (bundles.c.signal == signal_name) & (bundles.c.add_time < before) & bundles.c.start_time.is_(None)
    return delete_rows(database, bundles, old & bundles.c.version.not_in(kept) & bundles.c.version.not_in(needed))
