"""Shorthand for the columns of a migration."""

from typing import Any

import sqlalchemy as sa

# SQLite numbers rows only in a column of exactly this type.
SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def key(kind: Any, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def required(kind: Any, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def optional(kind: Any, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind) for name in names]
