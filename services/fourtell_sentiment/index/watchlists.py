"""Stores each namespace's list of companies, and keeps the matcher that is built from it."""

from collections.abc import Iterable

import sqlalchemy as sa

from fourtell.card_numbers import masked
from fourtell.db.database import Database
from fourtell.errors import InvalidInput
from fourtell.sentiment.v1.index_pb2 import (
    Company,
    SetWatchlistRequest,
    UpdateWatchlistRequest,
    UpdateWatchlistResponse,
)
from fourtell.validation import check
from fourtell_sentiment.entities import Watchlist, ticker_of
from fourtell_sentiment.index.clock import advance_clock
from fourtell_sentiment.index.tables import watchlists


class Watchlists:
    def __init__(self, database: Database) -> None:
        self._database = database
        # For each namespace, the time at which its list was set, and the matcher for that list.
        self._built: dict[str, tuple[int | None, Watchlist]] = {}

    def replace(self, namespace: str, request: SetWatchlistRequest) -> None:
        if not request.companies and not request.clear:
            raise InvalidInput("is empty: set `clear` if you mean to erase the watchlist", field="companies")
        companies = list(map(masked, request.companies))
        with self._database.writing() as connection:
            self._write(connection, namespace, companies, advance_clock(self._database, connection, namespace))

    def update(self, namespace: str, request: UpdateWatchlistRequest) -> UpdateWatchlistResponse:
        removed, added = set(map(ticker_of, request.remove)), list(map(masked, request.add))
        with self._database.writing() as connection:
            # This also makes other writers wait, so that no change is lost.
            now = advance_clock(self._database, connection, namespace)
            before = _read(connection, namespace)
            kept = [company for company in before if ticker_of(company.ticker) not in removed]
            companies = _merged([*kept, *added])
            check(SetWatchlistRequest(companies=companies))
            self._write(connection, namespace, companies, now)
        not_found = removed - {ticker_of(company.ticker) for company in before}
        return UpdateWatchlistResponse(size=len(companies), not_found=sorted(not_found))

    def companies(self, namespace: str) -> list[Company]:
        with self._database.reading() as connection:
            return _read(connection, namespace)

    def in_force(self, namespace: str) -> Watchlist:
        """Built again whenever any replica has changed the list."""
        with self._database.reading() as connection:
            set_time = connection.scalar(sa.select(watchlists.c.set_time).filter_by(namespace=namespace))
        if namespace not in self._built or self._built[namespace][0] != set_time:
            self._built[namespace] = (set_time, Watchlist(self.companies(namespace)))
        return self._built[namespace][1]

    def _write(self, connection: sa.Connection, namespace: str, companies: list[Company], now: int) -> None:
        row = {"set_time": now, "companies": SetWatchlistRequest(companies=companies).SerializeToString()}
        insert = self._database.upsert(watchlists).values(namespace=namespace, **row)
        connection.execute(insert.on_conflict_do_update(index_elements=["namespace"], set_=row))


def _read(connection: sa.Connection, namespace: str) -> list[Company]:
    content = connection.scalar(sa.select(watchlists.c.companies).filter_by(namespace=namespace))
    return list(SetWatchlistRequest.FromString(content or b"").companies)


def _merged(companies: Iterable[Company]) -> list[Company]:
    """One entry for each ticker, with all of its names."""
    merged: dict[str, Company] = {}
    for company in companies:
        entry = merged.setdefault(ticker_of(company.ticker), Company(ticker=company.ticker))
        entry.names.extend(name for name in company.names if name not in entry.names)
    return list(merged.values())
