"""Deletes old decisions, and the bundles that nothing needs any more, in short transactions."""

from collections.abc import Sequence

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.decisions.labels import answer_labels
from fourtell.decisions.log import decisions
from fourtell.decisions.reviews import reviews
from fourtell.decisions.shadow_scores import shadow_scores
from fourtell.registry.archives import bundles
from fourtell.registry.history import AUTOMATIC, model_changes, state_of

AT_ONCE, _ROLLBACKS_KEPT = 500, 10


def delete_decisions(connection: sa.Connection, namespace: str, ids: Sequence[str]) -> None:
    for start in range(0, len(ids), AT_ONCE):
        for table in (answer_labels, shadow_scores, reviews, decisions):
            connection.execute(
                table.delete()
                .filter_by(namespace=namespace)
                .where(table.c.decision_id.in_(ids[start : start + AT_ONCE]))
            )


def delete_rows(database: Database, table: sa.Table, condition: sa.ColumnElement[bool]) -> int:
    """Found in one pass, outside any writing transaction, so that calls do not wait for the search."""
    key, deleted = list(table.primary_key), 0
    one = table.delete().where(*(column == sa.bindparam(f"key_{column.name}") for column in key))
    with database.reading() as search:
        query = sa.select(*(column.label(f"key_{column.name}") for column in key)).where(condition)
        for chunk in search.execute(query.execution_options(yield_per=AT_ONCE)).mappings().partitions():
            with database.writing() as connection:
                connection.execute(one, list(map(dict, chunk)))
            deleted += len(chunk)
    return deleted


def prune_decisions(database: Database, domain: str, before: int) -> int:
    with database.reading() as connection:
        namespaces = connection.scalars(sa.select(decisions.c.namespace).distinct()).all()
    deleted = 0
    for namespace in namespaces:
        old = (
            sa.select(decisions.c.decision_id)
            .filter_by(namespace=namespace, domain=domain)
            .where(decisions.c.time < before)
        )
        while True:
            with database.writing() as connection:
                delete_decisions(connection, namespace, ids := connection.scalars(old.limit(AT_ONCE)).all())
            deleted += len(ids)
            if len(ids) < AT_ONCE:
                break
    return deleted


def prune_bundles(database: Database, domain: str, before: int) -> int:
    """Old candidates and old automatic updates. One that a person chose, or that made a kept decision, stays."""
    state, changed = state_of(database, domain), model_changes.c
    needed = sa.union(
        sa.select(decisions.c.model_version).filter_by(domain=domain),
        sa.select(changed.version).where(changed.action.in_(("promote", "force")), changed.author != AUTOMATIC),
    )
    kept = [*state.promoted[:1], *state.promoted[-_ROLLBACKS_KEPT:], state.shadow]
    old = (bundles.c.domain == domain) & (bundles.c.add_time < before) & bundles.c.start_time.is_(None)
    return delete_rows(database, bundles, old & bundles.c.version.not_in(kept) & bundles.c.version.not_in(needed))
