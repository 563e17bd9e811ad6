"""Many tickers' readings as a tidy table, a page of CSV at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.sentiment.v1.index_pb2 import ExportIndexRequest, ExportIndexResponse
from fourtell_sentiment.entities import ticker_of
from fourtell_sentiment.index.readings import IndexReader, Readings
from fourtell_sentiment.index.series import Series
from fourtell_sentiment.index.tables import WHOLE, story_scores

# A page ends with the ticker that fills it, so the largest page is about 12 MB.
_PAGE_ROWS, _PAGE_TICKERS, _MOST_READINGS = 10_000, 500, 100_000
_HEADER = "ticker,start_time,end_time,session,mean_score,volume,weight,spread,model_versions,closed"


def export_page(database: Database, namespace: str, request: ExportIndexRequest) -> ExportIndexResponse:
    """The page token holds the first page's moment, so that all pages show the index as it was then."""
    series, after = Series.requested(database, namespace, request), WHOLE
    if request.page_token:
        as_of, after = request.page_token.split(":")
        series = replace(series, as_of=min(series.as_of, int(as_of)))
    reader, lines, token = IndexReader(series, request, _MOST_READINGS), [_HEADER], ""
    with database.reading() as connection:
        for count, ticker in enumerate(_tickers_after(connection, namespace, request.tickers, after), 1):
            lines += _csv_lines(ticker, reader.read(connection, ticker))
            if len(lines) > _PAGE_ROWS or count == _PAGE_TICKERS:
                token = f"{series.as_of}:{ticker}"
                break
    return ExportIndexResponse(csv="\n".join(lines) + "\n", next_page_token=token)


def _tickers_after(connection: sa.Connection, namespace: str, asked: Sequence[str], after: str) -> Iterator[str]:
    if asked:
        yield from sorted({ticker for ticker in map(ticker_of, asked) if ticker > after})
        return
    # One step in the index for each ticker, where DISTINCT would read every score.
    ticker = story_scores.c.ticker
    following = sa.select(sa.func.min(ticker)).filter_by(namespace=namespace).where(ticker > sa.bindparam("after"))
    while after := connection.execute(following, {"after": after}).scalar_one():
        yield after


def _csv_lines(ticker: str, readings: Readings) -> list[str]:
    """No cell can hold a comma or a quotation mark."""
    starts, ends = (
        np.datetime_as_string(times.astype("datetime64[us]"), "s", "UTC").tolist()
        for times in (readings.start_time, readings.end_time)
    )
    numbers = (column.tolist() for column in (readings.mean_score, readings.volume, readings.weight, readings.spread))
    models = map(" ".join, readings.model_versions)
    closed = np.where(readings.closed, "true", "false").tolist()
    rows = zip(starts, ends, readings.session, *numbers, models, closed, strict=True)
    return [",".join((ticker, *map(str, row))) for row in rows]
