"""Policies: numbered for each namespace, and never changed."""

from collections.abc import Callable, Collection

import sqlalchemy as sa

from fourtell.card.v1.policy_pb2 import (
    GetPolicyResponse,
    Policy,
    PolicyVersion,
)
from fourtell.card_numbers import mask
from fourtell.conditions.values import plain
from fourtell.core import now_micros
from fourtell.db.bulk import Query
from fourtell.db.database import lock
from fourtell.errors import Conflict, NotFound
from fourtell.feature_store.session import Session
from fourtell_card.hashing import HASHED, Hasher, hex_of
from fourtell_card.policy.built_in import built_in_rules
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.store.tables import policies

_LATEST = Query(sa.select(sa.func.max(policies.c.version)).where(policies.c.namespace == sa.bindparam("name")))


def _latest_version(connection: sa.Connection, namespace: str) -> int:
    return _LATEST.rows(connection, name=namespace)[0][0] or 0


def get_policy(connection: sa.Connection, namespace: str, version: int | None) -> GetPolicyResponse:
    """The policy in force, unless a version is given."""
    in_force = _latest_version(connection, namespace)
    found = GetPolicyResponse(version=in_force if version is None else version)
    if found.version:
        row = connection.execute(policies.select().filter_by(namespace=namespace, version=found.version)).first()
        if row is None:
            raise NotFound(f"there is no policy {version}", field="version")
        found.policy.ParseFromString(row.policy)
        found.author = row.author
        found.create_time.FromMicroseconds(row.create_time)
    found.policy.base_version = in_force
    found.built_in_rules.extend(built_in_rules(found.policy))
    return found


def policies_in_force(connection: sa.Connection) -> dict[str, Policy]:
    namespaces = connection.scalars(sa.select(policies.c.namespace).distinct()).all()
    return {namespace: get_policy(connection, namespace, None).policy for namespace in namespaces}


def policy_history(connection: sa.Connection, namespace: str, before: int | None, limit: int) -> list[PolicyVersion]:
    query = sa.select(*policies.c["version", "author", "create_time"]).filter_by(namespace=namespace)
    query = query if before is None else query.where(policies.c.version < before)
    found = []
    for row in connection.execute(query.order_by(policies.c.version.desc()).limit(limit)):
        found.append(PolicyVersion(version=row.version, author=row.author))
        found[-1].create_time.FromMicroseconds(row.create_time)
    return found


def set_policy(
    connection: sa.Connection, hasher: Hasher, author: str, policy: Policy, declared: Collection[str]
) -> int:
    """Gives the new version. Refuses a policy that was read before the one in force was set."""
    CompiledPolicy(
        Policy(rules=policy.rules, disabled_built_in_rules=policy.disabled_built_in_rules), declared=declared
    ).check()
    kept = _storable(policy, hasher)
    lock(connection, f"policy {hasher.namespace}")
    current = get_policy(connection, hasher.namespace, None)
    if policy.HasField("base_version") and policy.base_version != current.version:
        if _storable(current.policy, hasher) == kept:
            # A retry of a call that succeeded.
            return current.version
        raise Conflict(
            f"this policy was read at version {policy.base_version}, and version {current.version} is in force "
            f"now{current.author and f', set by `{current.author}`'}: read it again and repeat your change",
            field="policy.base_version",
        )
    row = {"namespace": hasher.namespace, "policy": kept.SerializeToString(), "author": author}
    connection.execute(policies.insert(), row | {"version": current.version + 1, "create_time": now_micros()})
    return current.version + 1


class PolicyCache:
    """Compiled policies. It reads the version with every batch, so that a new policy holds at once on every replica."""

    def __init__(self, hasher_for: Callable[[str], Hasher]) -> None:
        self._hasher_for = hasher_for
        self._compiled: dict[str, CompiledPolicy] = {}

    def in_force(self, session: Session, namespace: str) -> CompiledPolicy:
        version, declared = _latest_version(session.connection, namespace), session.catalogue.declared_names
        compiled = self._compiled.get(namespace)
        if compiled is None or (compiled.version, compiled.declared) != (version, declared):
            policy = get_policy(session.connection, namespace, version).policy
            compiled = self._compiled[namespace] = CompiledPolicy(
                policy, version, self._hasher_for(namespace), declared
            )
        return compiled


def _storable(policy: Policy, hasher: Hasher) -> Policy:
    """A copy in which card ids, and merchants that look like card numbers, are hashes."""
    kept = Policy()
    kept.CopyFrom(policy)
    kept.ClearField("base_version")
    for members in (getattr(kept, name) for name in ("block", "allow") if kept.HasField(name)):
        cards = (
            card if card.startswith(HASHED) else HASHED + hasher("card", card.strip()) for card in members.card_ids
        )
        members.card_ids[:] = sorted(set(cards) - {HASHED})
        members.merchants[:] = [
            name if mask(name) == name or name.startswith(HASHED) else HASHED + hex_of(hasher.merchant_key(plain(name)))
            for name in members.merchants
        ]
    return kept
