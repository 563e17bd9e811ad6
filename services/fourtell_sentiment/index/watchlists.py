"""Each namespace's list of companies."""

import sqlalchemy as sa

from fourtell.card_numbers import masked
from fourtell.core import now_micros
from fourtell.db.database import Database
from fourtell.sentiment.v1.index_pb2 import Company, SetWatchlistRequest
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.index.tables import watchlists


class Watchlists:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._built: dict[str, tuple[int | None, Watchlist]] = {}

    def replace(self, namespace: str, request: SetWatchlistRequest) -> None:
        content = SetWatchlistRequest(companies=map(masked, request.companies)).SerializeToString()
        row = {"set_time": now_micros(), "companies": content}
        insert = self._database.upsert(watchlists).values(namespace=namespace, **row)
        with self._database.writing() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["namespace"], set_=row))

    def companies(self, namespace: str) -> list[Company]:
        with self._database.reading() as connection:
            content = connection.scalar(sa.select(watchlists.c.companies).filter_by(namespace=namespace))
        return list(SetWatchlistRequest.FromString(content or b"").companies)

    def in_force(self, namespace: str) -> Watchlist:
        with self._database.reading() as connection:
            set_time = connection.scalar(sa.select(watchlists.c.set_time).filter_by(namespace=namespace))
        if namespace not in self._built or self._built[namespace][0] != set_time:
            self._built[namespace] = (set_time, Watchlist(self.companies(namespace)))
        return self._built[namespace][1]
