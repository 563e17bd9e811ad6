"""The mood per ticker and interval, as it was known at any time."""

import math
from itertools import groupby

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database
from fourtell.errors import Conflict, InvalidInput
from fourtell.sentiment.v1.index_pb2 import GetIndexRequest, GetIndexResponse, ListTickersResponse, TickerVolume
from fourtell_sentiment.entities import ticker_of
from fourtell_sentiment.index.stories import lock_index
from fourtell_sentiment.index.tables import WHOLE, story_scores

_DAY, _MOST_READINGS, _MOST_TICKERS = 86_400 * 10**6, 10_000, 1000
_scores = story_scores.c


def read_index(database: Database, namespace: str, request: GetIndexRequest) -> GetIndexResponse:
    now, interval = now_micros(), request.interval.ToMicroseconds() or _DAY
    as_of = min(now, request.as_of.ToMicroseconds()) if request.HasField("as_of") else now
    # Waits for stories that have their known time and are not yet committed, or this reading could change later.
    with database.writing() as connection:
        lock_index(database, connection, namespace)
    wanted = [_scores.namespace == namespace, _scores.ticker == ticker_of(request.ticker), _scores.known_time <= as_of]
    if request.HasField("start_time"):
        wanted.append(_scores.time >= request.start_time.ToMicroseconds())
    if request.HasField("end_time"):
        wanted.append(_scores.time < request.end_time.ToMicroseconds())
    chosen = _scores.model_version == request.model_version if request.model_version else _scores.live
    step = sa.literal_column(str(interval), sa.BigInteger)
    start = (_scores.time - _scores.time % step).label("start")
    sums = (sa.func.count().label("volume"), sa.func.sum(_scores.score), sa.func.sum(_scores.score * _scores.score))
    with database.reading() as connection:
        if connection.scalar(sa.select(sa.func.count(start.distinct())).where(*wanted)) > _MOST_READINGS:  # type: ignore[operator]
            raise InvalidInput(
                f"gives over {_MOST_READINGS:,} readings: lengthen it, or narrow the times", field="interval"
            )
        query = sa.select(start, _scores.model_version, *sums).where(*wanted, chosen)
        rows = connection.execute(
            query.group_by(start, _scores.model_version).order_by(start, _scores.model_version)
        ).all()
        every = connection.scalar(sa.select(sa.func.count()).where(*wanted, _scores.live)) or 0
    if missing := every - sum(row.volume for row in rows):
        raise Conflict(
            f"model {request.model_version} has not scored {missing:,} of these stories: rebuild the index under it"
        )
    found = GetIndexResponse()
    for begins, group in groupby(rows, lambda row: row.start):
        _, versions, volumes, totals, squares = zip(*group, strict=True)
        volume = sum(volumes)
        mean = sum(totals) / volume
        spread = math.sqrt(max(0.0, sum(squares) / volume - mean * mean))
        # Rounded, since the order in which a database adds shows in the last digits.
        reading = found.readings.add(
            mean_score=round(mean, 6), volume=volume, spread=round(spread, 6), model_versions=versions
        )
        reading.start_time.FromMicroseconds(begins)
    return found


def list_tickers(database: Database, namespace: str) -> ListTickersResponse:
    volume = sa.func.count().label("volume")
    query = sa.select(_scores.ticker, volume).where(
        _scores.namespace == namespace, _scores.live, _scores.ticker != WHOLE
    )
    with database.reading() as connection:
        rows = connection.execute(
            query.group_by(_scores.ticker).order_by(volume.desc(), _scores.ticker).limit(_MOST_TICKERS)
        )
        return ListTickersResponse(tickers=[TickerVolume(**row) for row in rows.mappings()])
