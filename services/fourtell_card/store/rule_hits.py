"""Counts the payments that each rule of each policy has held for."""

import random
from collections.abc import Mapping

import sqlalchemy as sa

from fourtell.db.bulk import insert_rows
from fourtell_card.store.tables import rule_hits

# A count is spread over several rows, so that replicas seldom wait for each other's.
_SLOTS = 32
_ADD = "ON CONFLICT (namespace, version, rule, slot) DO UPDATE SET hits = card_rule_hits.hits + excluded.hits"


def count_rule_hits(connection: sa.Connection, hits: Mapping[tuple[str, int, str], int]) -> None:
    slot = random.randrange(_SLOTS)
    rows = [
        {"namespace": namespace, "version": version, "rule": rule, "slot": slot, "hits": count}
        for (namespace, version, rule), count in sorted(hits.items())
    ]
    insert_rows(connection, rule_hits, rows, _ADD)


def hits_by_rule(connection: sa.Connection, namespace: str, version: int) -> dict[str, int]:
    query = sa.select(rule_hits.c.rule, sa.func.sum(rule_hits.c.hits)).filter_by(namespace=namespace, version=version)
    return {rule: int(hits) for rule, hits in connection.execute(query.group_by(rule_hits.c.rule))}
