"""Policies: numbered for each namespace, and never changed."""

from collections.abc import Callable

import sqlalchemy as sa

from fourtell.card.v1.policy_pb2 import GetPolicyResponse, Policy
from fourtell.core import now_micros
from fourtell.db.bulk import look_up_each
from fourtell.db.database import lock
from fourtell.errors import Conflict, NotFound
from fourtell_card.hashing import Hasher
from fourtell_card.policy.built_in import built_in_rules
from fourtell_card.policy.compiled import CompiledPolicy, check_policy, storable
from fourtell_card.store.tables import policies

_LATEST = "SELECT version FROM card_policies WHERE namespace = :namespace ORDER BY version DESC LIMIT 1"


def _latest_version(connection: sa.Connection, namespace: str) -> int:
    return next((row[1] for row in look_up_each(connection, _LATEST, namespace=[namespace])), 0)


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


def set_policy(connection: sa.Connection, hasher: Hasher, author: str, policy: Policy) -> int:
    """Gives the new version. Refuses a policy that was read before the one in force was set."""
    check_policy(policy)
    kept = storable(policy, hasher)
    lock(connection, f"policy {hasher.namespace}")
    current = get_policy(connection, hasher.namespace, None)
    if policy.HasField("base_version") and policy.base_version != current.version:
        if storable(current.policy, hasher) == kept:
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

    def in_force(self, connection: sa.Connection, namespace: str) -> CompiledPolicy:
        version, compiled_policy = _latest_version(connection, namespace), self._compiled.get(namespace)
        if compiled_policy is None or compiled_policy.version != version:
            policy = get_policy(connection, namespace, version).policy
            compiled_policy = self._compiled[namespace] = CompiledPolicy(policy, version, self._hasher_for(namespace))
        return compiled_policy
