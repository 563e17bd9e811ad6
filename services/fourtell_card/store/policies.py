"""Policies: numbered for each namespace, and never changed."""

from collections.abc import Callable

import sqlalchemy as sa

from fourtell.card.v1.policy_pb2 import GetPolicyResponse, Policy
from fourtell.core import now_micros
from fourtell.db.bulk import look_up_each
from fourtell.db.database import lock
from fourtell.errors import NotFound
from fourtell_card.hashing import Hasher
from fourtell_card.policy.compiled import BUILT_IN, CompiledPolicy, check_policy, storable
from fourtell_card.store.tables import policies

_LATEST = "SELECT version FROM card_policies WHERE namespace = :namespace ORDER BY version DESC LIMIT 1"


def _latest_version(connection: sa.Connection, namespace: str) -> int:
    return next((row[1] for row in look_up_each(connection, _LATEST, namespace=[namespace])), 0)


def get_policy(connection: sa.Connection, namespace: str, version: int | None) -> GetPolicyResponse:
    version = _latest_version(connection, namespace) if version is None else version
    if version == 0:
        return GetPolicyResponse(policy=BUILT_IN)
    row = connection.execute(policies.select().filter_by(namespace=namespace, version=version)).first()
    if row is None:
        raise NotFound(f"there is no policy {version}", field="version")
    found = GetPolicyResponse(version=version, policy=Policy.FromString(row.policy), author=row.author)
    found.create_time.FromMicroseconds(row.create_time)
    return found


def set_policy(connection: sa.Connection, hasher: Hasher, author: str, policy: Policy) -> int:
    check_policy(policy)
    row = {"namespace": hasher.namespace, "policy": storable(policy, hasher).SerializeToString(), "author": author}
    lock(connection, f"policy {hasher.namespace}")
    version = _latest_version(connection, hasher.namespace) + 1
    connection.execute(policies.insert(), row | {"version": version, "create_time": now_micros()})
    return version


class PolicyCache:
    """Asks for the version with every batch, so that a new policy holds at once on every replica."""

    def __init__(self, hasher_for: Callable[[str], Hasher]) -> None:
        self._hasher_for = hasher_for
        self._compiled: dict[str, CompiledPolicy] = {}

    def in_force(self, connection: sa.Connection, namespace: str) -> CompiledPolicy:
        version, compiled_policy = _latest_version(connection, namespace), self._compiled.get(namespace)
        if compiled_policy is None or compiled_policy.version != version:
            policy = get_policy(connection, namespace, version).policy
            compiled_policy = self._compiled[namespace] = CompiledPolicy(policy, version, self._hasher_for(namespace))
        return compiled_policy
