"""Adds a ticker's scores up to a reading for each interval."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.errors import Conflict, InvalidInput
from fourtell.feature_store.features import DAY
from fourtell.sentiment.v1.index_pb2 import (
    ExportIndexRequest,
    GetIndexRequest,
    GetIndexResponse,
    ListTickersResponse,
    TickerVolume,
)
from fourtell_sentiment.entities import ticker_of
from fourtell_sentiment.index.intervals import intervals_of
from fourtell_sentiment.index.series import Series
from fourtell_sentiment.index.tables import WHOLE, story_scores

_MOST_READINGS, _MOST_TICKERS, _ROWS_AT_ONCE = 10_000, 1000, 20_000
_SCORE = np.dtype([("time", np.int64), ("score", float), ("relevance", float), ("model", np.int64)])
_scores = story_scores.c


@dataclass(frozen=True)
class Readings:
    """One ticker's readings, oldest first, as a column for each field of `Reading`."""

    start_time: np.ndarray
    end_time: np.ndarray
    session: list[str]
    mean_score: np.ndarray
    volume: np.ndarray
    weight: np.ndarray
    spread: np.ndarray
    model_versions: list[list[str]]
    closed: np.ndarray


class IndexReader:
    """Reads the series that a request asks for, for any ticker."""

    def __init__(self, series: Series, request: GetIndexRequest | ExportIndexRequest, most_readings: int) -> None:
        self._intervals = intervals_of(request.interval.ToMicroseconds() or DAY, request.exchange)
        if series.start is not None:
            series = replace(series, start=self._intervals.start_of(series.start))
        self._series, self._most_readings = series, most_readings
        of_ticker = _scores.ticker == sa.bindparam("ticker")
        columns = (series.counted_time, _scores.score, _scores.relevance, _scores.model_version)
        self._query = sa.select(*columns).where(series.condition(), of_ticker)
        self._count = sa.select(sa.func.count()).where(series.of_any_model(), _scores.live, of_ticker)

    def read(self, connection: sa.Connection, ticker: str) -> Readings:
        scores, versions = self._fetch(connection, ticker)
        starts, ends = self._intervals.around(scores["time"])
        starts, first, interval, volume = np.unique(starts, return_index=True, return_inverse=True, return_counts=True)
        if len(starts) > self._most_readings:
            problem = f"gives a ticker over {self._most_readings:,} readings: lengthen it, or narrow the times"
            raise InvalidInput(problem, field="interval")
        weight = np.bincount(interval, scores["relevance"])
        mean = np.bincount(interval, scores["relevance"] * scores["score"]) / weight
        variance = np.bincount(interval, scores["relevance"] * (scores["score"] - mean[interval]) ** 2) / weight
        models: list[list[str]] = [[] for _ in starts]
        for number, version in sorted(enumerate(versions), key=lambda pair: pair[1]):
            for position in np.unique(interval[scores["model"] == number]).tolist():
                models[position].append(version)
        # Rounded, since the order of a sum shows in its last digits.
        return Readings(
            start_time=starts,
            end_time=ends[first],
            session=self._intervals.sessions(starts),
            mean_score=mean.round(6),
            volume=volume,
            weight=weight.round(6),
            spread=np.sqrt(variance).round(6),
            model_versions=models,
            closed=ends[first] <= self._series.complete_until,
        )

    def _fetch(self, connection: sa.Connection, ticker: str) -> tuple[np.ndarray, list[str]]:
        """The scores, each with its model as a position in the list of versions."""
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        chunks = [np.empty(0, _SCORE)]
        for rows in connection.execute(self._query, {"ticker": ticker}).partitions(_ROWS_AT_ONCE):
            numbered = [(time, score, relevance, numbers[version]) for time, score, relevance, version in rows]
            chunks.append(np.array(numbered, _SCORE))
        scores, version = np.concatenate(chunks), self._series.model_version
        if version and (missing := connection.execute(self._count, {"ticker": ticker}).scalar_one() - len(scores)):
            raise Conflict(f"model {version} has not scored {missing:,} of these stories: rebuild the index under it")
        return scores, list(numbers)


def read_index(database: Database, namespace: str, request: GetIndexRequest) -> GetIndexResponse:
    reader = IndexReader(Series.requested(database, namespace, request), request, _MOST_READINGS)
    with database.reading() as connection:
        columns = vars(reader.read(connection, ticker_of(request.ticker)))
    response = GetIndexResponse()
    for values in zip(*(each if isinstance(each, list) else each.tolist() for each in columns.values()), strict=True):
        fields = dict(zip(columns, values, strict=True))
        start, end = fields.pop("start_time"), fields.pop("end_time")
        reading = response.readings.add(**fields)
        reading.start_time.FromMicroseconds(start)
        reading.end_time.FromMicroseconds(end)
    return response


def list_tickers(database: Database, namespace: str) -> ListTickersResponse:
    volume = sa.func.count().label("volume")
    query = (
        sa.select(_scores.ticker, volume)
        .where(_scores.namespace == namespace, _scores.live, ~_scores.is_edit, _scores.ticker != WHOLE)
        .group_by(_scores.ticker)
        .order_by(volume.desc(), _scores.ticker)
        .limit(_MOST_TICKERS)
    )
    with database.reading() as connection:
        return ListTickersResponse(tickers=[TickerVolume(**row) for row in connection.execute(query).mappings()])
