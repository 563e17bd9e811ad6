"""Made-up card traffic, and a SQLite store that already holds a month of it."""

import itertools
import os
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.core import DEFAULT_NAMESPACE
from fourtell.db.schema import open_database
from fourtell.feature_store.features import DAY
from fourtell.settings import Settings
from fourtell.signal import SignalContext
from fourtell_card.payment import read_payment
from fourtell_card.store.context import CardStore
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_cli.signals import SIGNALS
from harness.samples import NOON

# A region is 1,000 cards that pay 50 times a month at 200 merchants.
REGION_ROWS, _CARDS, _MERCHANTS = 50_000, 1000, 200
BUSY_ROWS, MONTH = 100_000, 30 * DAY
START = round(NOON.timestamp() * 1e6)
_USUAL = {"grocery_pos": 110, "gas_transport": 62, "food_dining": 45, "home": 50, "personal_care": 35}


def payments(regions: int, start: int, seed: int, card_id: str = "", first_region: int = 0) -> Iterator[dict]:
    """From `start` on, at the month's own pace, so that no card looks busier than in its history."""
    rng, categories, number = random.Random(seed), list(_USUAL), 0
    while True:
        region, card, number = first_region + rng.randrange(regions), rng.randrange(_CARDS), number + 1
        category = categories[(merchant := (card * 7 + rng.randrange(20)) % _MERCHANTS) % len(categories)]
        yield {
            "transaction_id": f"{rng.getrandbits(128):032x}",
            "card_id": card_id or f"card {region} {card}",
            "merchant": f"shop {region} {merchant}",
            "category": category,
            "amount": round(_USUAL[category] * rng.lognormvariate(0, 0.25), 2),
            "time": start + number * (MONTH // (regions * REGION_ROWS)),
        }


def as_request(payment: dict) -> ScoreRequest:
    return ScoreRequest(
        **payment | {"time": {"seconds": payment["time"] // 10**6, "nanos": payment["time"] % 10**6 * 1000}}
    )


def write_file(path: Path, rows: int, regions: int, card_id: str = "", seed: int = 0) -> Path:
    made = payments(regions, START - MONTH, seed, card_id)
    pl.DataFrame([next(made) for _ in range(rows)]).with_columns(
        pl.col("time").cast(pl.Datetime("us", "UTC"))
    ).write_parquet(path)
    return path


def record(repository: SqlPaymentRepository, made: Iterable[dict]) -> None:
    """As `card backfill` would, without its checks."""
    hasher, made = repository.store.hasher_for(DEFAULT_NAMESPACE), iter(made)
    while chunk := [read_payment(as_request(each), hasher) for each in itertools.islice(made, 20_000)]:
        for payment in chunk:
            payment.known_time = payment.time
        repository.record(chunk)


def open_repository(home: Path, url: str | None = None) -> SqlPaymentRepository:
    settings = Settings(home=home, database_url=url)
    return SqlPaymentRepository(CardStore(SignalContext(SIGNALS["card"], settings, open_database(settings))), "USD")


def build_history(home: Path, regions: int) -> None:
    repository = open_repository(home)
    # A region at a time, so that each transaction writes few pages.
    for region in range(regions):
        record(repository, itertools.islice(payments(1, START - MONTH, region, first_region=region), REGION_ROWS))
    repository.database.engine.dispose()
    os.sync()
    (home / "built").touch()
