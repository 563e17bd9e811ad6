"""What the benchmarks send, and where."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import orjson
import polars as pl

from benchmarks import payments
from benchmarks.peer_servers import CACHE
from fourtell.card.v1.card_pb2 import ScoreBatchRequest
from fourtell.db.database import Database
from fourtell.messages import to_json
from harness.needs import ROOT
from harness.processes import gateway_for

CARD, SENTIMENT = "/fourtell.card.v1.CardService/", "/fourtell.sentiment.v1.SentimentService/"
PONZI, SARCASM = "/fourtell.ponzi.v1.PonziService/", "/fourtell.sarcasm.v1.SarcasmService/"
# A million payments.
_REGIONS = 20


class Traffic:
    """New payments for a store, which carries on where its last run ended."""

    def __init__(self, url: str, regions: int) -> None:
        self._url, self._regions = url, regions

    def _next(self, count: int, card_id: str) -> Iterator[dict]:
        with (database := Database(self._url)).reading() as connection:
            latest = connection.exec_driver_sql("SELECT max(time) FROM feature_events").scalar()
        database.engine.dispose()
        return itertools.islice(payments.payments(self._regions, latest, time.time_ns(), card_id), count)

    def single(self, count: int, card_id: str = "", **fields: object) -> Iterator[bytes]:
        return iter([payments.as_request(each | fields).SerializeToString() for each in self._next(count, card_id)])

    def json(self, count: int) -> Iterator[bytes]:
        requests = (payments.as_request(each) for each in self._next(count, ""))
        return iter(
            [orjson.dumps({name: value for name, value in to_json(each).items() if value}) for each in requests]
        )

    def batches(self, count: int) -> Iterator[bytes]:
        requests = map(payments.as_request, self._next(count * 256, ""))
        return iter(
            [ScoreBatchRequest(items=itertools.islice(requests, 256)).SerializeToString() for _ in range(count)]
        )


class SqliteTraffic(Traffic):
    """With a month of history, which is built once and kept."""

    def __init__(self, regions: int = _REGIONS) -> None:
        self.home = CACHE / f"history-{regions}"
        if not (self.home / "built").exists():
            shutil.rmtree(self.home, ignore_errors=True)
            payments.build_history(self.home, regions)
        # As a running service's store would be, it is in the system's cache.
        with (self.home / "fourtell.db").open("rb") as store:
            while store.read(2**20):
                pass
        super().__init__(f"sqlite:///{self.home}/fourtell.db", regions)


def cycling(bodies: list[bytes]) -> Callable[[int], Iterator[bytes]]:
    endless = itertools.cycle(bodies)
    return lambda count: endless


def gateway_to(stack: ExitStack, scratch: Path, signal_name: str, port: int):
    gateway = stack.enter_context(gateway_for(signal_name, port, scratch))
    time.sleep(1)
    return gateway


def posts() -> list[str]:
    return pl.read_csv(ROOT / "benchmarks/data/market_posts.csv")["text"].to_list()
