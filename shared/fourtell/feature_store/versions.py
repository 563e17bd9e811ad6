"""The stored versions of a source's declared features."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from fourtell.feature_store.declarations import Declaration
from fourtell.feature_store.features import Feature
from fourtell.feature_store.tables import declarations as table


@dataclass(frozen=True)
class Version:
    """Version 0 declares nothing."""

    number: int = 0
    declarations: Sequence[Declaration] = ()
    # By feature: the version that brought its view in.
    since: dict[str, int] = field(default_factory=dict)
    # False while its views are being filled.
    is_ready: bool = True

    @property
    def features(self) -> list[Feature]:
        return [declared.feature for declared in self.declarations]


def all_versions(connection: sa.Connection, source: str) -> list[Version]:
    """In order, from version 0."""
    rows = connection.execute(table.select().filter_by(source=source).order_by(table.c.version))
    stored = (
        Version(row.version, [Declaration(**each) for each in row.features], row.since, row.ready_time is not None)
        for row in rows
    )
    return [Version(), *stored]


def in_force(versions: Sequence[Version]) -> Version:
    return next(version for version in reversed(versions) if version.is_ready)
