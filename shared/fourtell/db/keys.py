"""API keys. Only their digests are stored."""

import hashlib
import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from fourtell.core import DEFAULT_NAMESPACE, check_namespace, now_micros
from fourtell.db.database import Database, metadata
from fourtell.errors import InvalidInput, NotFound
from fourtell.scopes import default_scopes

KEY_PREFIX = "ft_"
_ID_LENGTH = 12

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Column("revoke_time", sa.BigInteger),
    # With spaces between.
    sa.Column("scopes", sa.Text, nullable=False),
    # Items a second, in each process. Null is no limit.
    sa.Column("rate", sa.Double),
)
_key_id = sa.func.substr(api_keys.c.digest, 1, _ID_LENGTH)


@dataclass(frozen=True)
class Principal:
    """The owner of a valid key."""

    namespace: str
    name: str
    key: str = field(repr=False)
    scopes: frozenset[str]
    rate: float | None


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        key: str,
        name: str,
        namespace: str = DEFAULT_NAMESPACE,
        scopes: Collection[str] = (),
        rate: float | None = None,
    ) -> None:
        """Without `scopes` it gets the default ones. A key that is already stored stays as it is, revoked or not."""
        if not re.fullmatch(r"[!-~]{1,256}", key):
            raise InvalidInput("a key must be printable ASCII without spaces, to travel in a header")
        check_namespace(namespace)
        row = {
            "digest": digest(key),
            "namespace": namespace,
            "name": name,
            "create_time": now_micros(),
            "scopes": " ".join(sorted(scopes or default_scopes())),
            "rate": rate,
        }
        with self._database.writing() as connection:
            connection.execute(self._database.upsert(api_keys).on_conflict_do_nothing(), row)

    def create(self, name: str, namespace: str, scopes: Collection[str] = (), rate: float | None = None) -> str:
        key = KEY_PREFIX + secrets.token_urlsafe(32)
        self.add(key, name, namespace, scopes, rate)
        return key

    def revoke(self, key_id: str) -> None:
        with self._database.writing() as connection:
            change = api_keys.update().where(_key_id == key_id).values(revoke_time=now_micros())
            if not connection.execute(change).rowcount:
                raise NotFound("no key has that id; `fourtell keys list` shows them")

    def find(self, key: str) -> Principal | None:
        """None for a key that is unknown or revoked."""
        query = api_keys.select().where(api_keys.c.digest == digest(key), api_keys.c.revoke_time.is_(None))
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        return Principal(row.namespace, row.name, key, frozenset(row.scopes.split()), row.rate) if row else None

    def namespaces(self) -> set[str]:
        """Those that have, or have had, a key."""
        with self._database.reading() as connection:
            return set(connection.scalars(sa.select(api_keys.c.namespace)))

    def all(self) -> Sequence[Any]:
        query = sa.select(_key_id.label("id"), *api_keys.c["namespace", "name", "scopes", "rate", "revoke_time"])
        with self._database.reading() as connection:
            return connection.execute(query.order_by(api_keys.c.create_time)).all()
