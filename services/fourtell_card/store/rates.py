"""Each namespace's exchange rates, in the store and in each process's memory."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from fourtell.db.bulk import Query, insert_rows
from fourtell.db.database import Database, lock
from fourtell_card.rates import DatedRate, ExchangeRates
from fourtell_card.store.tables import rates

_NEWER = Query(
    sa.select(*rates.c["revision", "currency", "day", "dollars"]).where(
        rates.c.namespace == sa.bindparam("name"), rates.c.revision > sa.bindparam("seen")
    )
)
_REPLACE = (
    "ON CONFLICT (namespace, currency, day) DO UPDATE SET dollars = excluded.dollars, revision = excluded.revision"
)


def set_rates(connection: sa.Connection, namespace: str, new_rates: Sequence[DatedRate]) -> None:
    # The lock makes revisions commit in order, so a reader of the newer ones misses none.
    lock(connection, f"rates {namespace}")
    latest = connection.scalar(sa.select(sa.func.max(rates.c.revision)).filter_by(namespace=namespace)) or 0
    rows = {rate[:2]: {"namespace": namespace, "revision": latest + 1} | rate._asdict() for rate in new_rates}
    insert_rows(connection, rates, list(rows.values()), _REPLACE)


class RateCache:
    def __init__(self, database: Database, undated: Mapping[str, float]) -> None:
        self._database, self._undated = database, undated
        # For each namespace, the latest revision that has been read, and the rates up to it.
        self._known: dict[str, tuple[int, ExchangeRates]] = {}

    def refresh(self, connection: sa.Connection, namespace: str) -> ExchangeRates:
        """A batch with a foreign currency calls it, so that new rates hold at once on every replica."""
        revision, known = self._known.get(namespace) or (0, ExchangeRates(self._undated))
        if rows := _NEWER.rows(connection, name=namespace, seen=revision):
            revision, known = max(row[0] for row in rows), known.with_rates(DatedRate(*row[1:]) for row in rows)
        self._known[namespace] = revision, known
        return known

    def of(self, namespace: str) -> ExchangeRates:
        """As they were last read."""
        if known := self._known.get(namespace):
            return known[1]
        with self._database.reading() as connection:
            return self.refresh(connection, namespace)
