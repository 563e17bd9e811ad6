"""Made-up card traffic, and a SQLite store that already holds a month of it."""

import os
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.db.database import Database
from fourtell.db.hash_key import load_hash_key
from fourtell.settings import Settings
from fourtell_card.features.columns import DAY
from fourtell_card.hashing import Hasher
from harness.processes import fourtell
from harness.samples import NOON

# A region is 1,000 cards that pay 50 times a month at 200 merchants.
REGION_ROWS, _CARDS, _MERCHANTS = 50_000, 1000, 200
BUSY_ROWS, MONTH = 100_000, 30 * DAY
START = round(NOON.timestamp() * 1e6)
_USUAL = {"grocery_pos": 110, "gas_transport": 62, "food_dining": 45, "home": 50, "personal_care": 35}


def payments(regions: int, start: int, seed: int, card_id: str = "") -> Iterator[dict]:
    """From `start` on, at the month's own pace, so that no card looks busier than in its history."""
    rng, categories, number = random.Random(seed), list(_USUAL), 0
    while True:
        region, card, number = rng.randrange(regions), rng.randrange(_CARDS), number + 1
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


def build_history(home: Path, regions: int) -> None:
    """One region goes through `card backfill`. The others are its copies under their own cards and merchants."""
    home.mkdir(parents=True)
    fourtell("card", "backfill", write_file(home / "region.parquet", REGION_ROWS, 1), home=home)
    hasher = Hasher(load_hash_key(settings := Settings(home=home), database := Database.configured(settings)))
    database.engine.dispose()
    names = [("card", f"card {{}} {number}") for number in range(_CARDS)] + [
        ("merchant", f"shop {{}} {number}") for number in range(_MERCHANTS)
    ]
    originals = {hasher(kind, name.format(0)): (kind, name) for kind, name in names}
    with closing(sqlite3.connect(home / "fourtell.db", isolation_level=None)) as store:
        store.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -2000000; PRAGMA threads = 2"
        )
        store.create_function(
            "moved", 2, lambda key, region: hasher(originals[key][0], originals[key][1].format(region))
        )
        store.create_function("place", 3, lambda kind, card, name: hasher(f"{kind} of {card}", name))
        store.execute(
            "CREATE TEMP TABLE regions AS SELECT value AS region FROM json_each(?)", [str(list(range(1, regions)))]
        )
        indexes = store.execute("SELECT name, sql FROM sqlite_master WHERE name LIKE 'card_payments_by%'").fetchall()
        store.executescript("".join(f"DROP INDEX {name};" for name, _ in indexes))
        name = "replace(merchant_name, 'shop 0 ', 'shop ' || region || ' ')"
        copies = {
            "card_payments": {
                "payment": "payment || printf('%03d', region)",
                "card": "moved(card, region)",
                "merchant": "moved(merchant, region)",
                "merchant_name": name,
            },
            "card_heads": {"card": "moved(card, region)"},
            "card_days": {"subject": "moved(subject, region)"},
        }
        store.execute("DELETE FROM card_heads WHERE payments = 0")
        for table, changed in copies.items():
            columns = ", ".join(changed.get(row[1], row[1]) for row in store.execute(f"PRAGMA table_info({table})"))
            store.execute(f"INSERT INTO {table} SELECT {columns} FROM {table} CROSS JOIN regions")
        store.executescript("".join(f"{sql};" for _, sql in indexes))
        for kind, column in (("merchant", "merchant_name"), ("category", "category")):
            firsts = f"SELECT place('{kind}', card, {column}), min(time), card FROM card_payments"
            store.execute(f"INSERT OR IGNORE INTO card_firsts {firsts} GROUP BY card, {column} ORDER BY 1")
    os.sync()
    (home / "built").touch()
