"""Deletes what only old decisions needed."""

import sqlalchemy as sa

from fourtell.db.bulk import delete_rows
from fourtell.db.database import Database
from fourtell.decisions.labels import labels
from fourtell.feature_store.features import DAY
from fourtell_ponzi.store.contract_features import FEATURES
from fourtell_ponzi.store.tables import (
    LAST_USED_STEP,
    code_texts,
    is_superseded,
    latest_decisions,
    profiles,
    rescans,
    sightings,
    sketch_bands,
)

# A deployer's record outlives the decisions that it came from, since schemes come back under new names.
_EVENTS_KEPT = 365 * DAY


class PonziRetention:
    fewest_days_kept = 1

    def __init__(self, database: Database) -> None:
        self._database = database

    def prune(self, before: int) -> int:
        """Keeps the profile of code that has a verdict, and a proxy's last sighting, which names its beacon."""
        FEATURES.prune(self._database, before - _EVENTS_KEPT)
        unused_since = before - LAST_USED_STEP
        has_verdict = sa.exists().where(
            labels.c.namespace == profiles.c.namespace,
            labels.c.signal == "ponzi",
            labels.c.subject == profiles.c.code_hash,
        )
        conditions = {
            sightings: (sightings.c.known_time < before) & (sightings.c.beacon.is_(None) | is_superseded()),
            rescans: rescans.c.known_time < before,
            code_texts: code_texts.c.last_used < unused_since,
            profiles: (sa.func.coalesce(profiles.c.last_used, profiles.c.known_time) < unused_since) & ~has_verdict,
            sketch_bands: _has_no_profile(sketch_bands),
            latest_decisions: _has_no_profile(latest_decisions),
        }
        return sum(delete_rows(self._database, table, condition) for table, condition in conditions.items())


def _has_no_profile(table: sa.Table) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(profiles.c.namespace == table.c.namespace, profiles.c.code_hash == table.c.code_hash)
