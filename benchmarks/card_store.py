"""What a batched card payment costs in CPU time and in bytes, with a month of history in the store.

python -m benchmarks.card_store [--database-url URL] [--busy-payments 1000000]

Batches of 256 go straight to the service's core, so the figures cover the store, the features, the model, the
policy and the commit, and no transport. On PostgreSQL, the server's own CPU time is not included.
"""

import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import typer

from benchmarks.payments import MONTH, REGION_ROWS, START, as_request, open_repository, payments, record
from fourtell.card.v1.policy_pb2 import Policy
from fourtell.core import DEFAULT_NAMESPACE, Caller, Item
from fourtell.db.database import Database
from fourtell_card.core import CardCore
from fourtell_card.policy.built_in import BUILT_IN_RULES
from fourtell_card.scorer import Scorer
from fourtell_card.store.policies import set_policy
from fourtell_cli.signals import local_model

_BATCH, _BINS = 256, 200


def _with_entities(made: Iterator[dict]) -> Iterator[dict]:
    """Each card has its own customer, device, IP address and e-mail. A few BINs have most of the cards."""
    for payment in made:
        card = payment["card_id"]
        own = {"customer_id": f"c {card}", "device_id": f"d {card}", "ip": f"ip {card}", "email": f"{card}@example.com"}
        yield payment | own | {"bin": str(400_000 + int(_BINS * random.Random(card).random() ** 3))}


def _bytes_stored(database: Database) -> int:
    query = "SELECT pg_database_size(current_database())"
    if database.is_sqlite:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with database.reading() as connection:
        return connection.exec_driver_sql(query).scalar()


def _cpu_ms(core: CardCore, made: Iterator[dict], batches: int, size: int = _BATCH) -> float:
    """For one payment, in the median batch."""
    took = []
    for _ in range(batches):
        items = [
            Item(as_request(each), Caller(trace_id=f"{random.getrandbits(128):032x}"))
            for each in itertools.islice(made, size)
        ]
        began = time.process_time()
        core.score(items)
        took.append(time.process_time() - began)
    return 1000 * statistics.median(took) / size


def main(database_url: str = "", regions: int = 2, batches: int = 100, busy_payments: int = 1_000_000) -> None:
    """`--database-url` must name an empty database."""
    with tempfile.TemporaryDirectory() as home:
        repository = open_repository(Path(home), database_url or None)
        core = CardCore(Scorer(local_model("card")).warmed(), repository, repository.store.hasher_for)
        cases: dict[str, Callable] = {"a card and a merchant": iter, "all five further entities": _with_entities}
        for number, (name, dressed) in enumerate(cases.items()):
            first = number * regions
            for region in range(first, first + regions):
                record(
                    repository, dressed(itertools.islice(payments(1, START - MONTH, region, "", region), REGION_ROWS))
                )
            live, before = dressed(payments(regions, START, -1 - number, "", first)), _bytes_stored(repository.database)
            batched = _cpu_ms(core, live, batches)
            size = (_bytes_stored(repository.database) - before) / (batches * _BATCH)
            print(f"{name}: {batched:.3f} ms and {size:,.0f} bytes; alone, {_cpu_ms(core, live, 200, 1):.2f} ms")

        month = (
            {"transaction_id": str(n), "amount": 20, "time": START - MONTH + n * (MONTH // busy_payments)}
            for n in range(busy_payments)
        )
        record(repository, (each | {"card_id": f"visitor {n % 2000}", "ip": "busy"} for n, each in enumerate(month)))
        # So that neither is held, and both do the same work.
        lenient = Policy(thresholds={"review": 1}, disabled_built_in_rules=[rule.name for rule in BUILT_IN_RULES])
        with repository.database.writing() as connection:
            set_policy(connection, repository.store.hasher_for(DEFAULT_NAMESPACE), "benchmark", lenient, ())
        for size, count in ((_BATCH, 20), (1, 200)):
            quiet, busy = (
                _cpu_ms(core, (each | change for each in live), count, size) for change in ({}, {"ip": "busy"})
            )
            print(f"an IP with {busy_payments:,} payments, batches of {size}: {busy / quiet:.2f} times a quiet one")


if __name__ == "__main__":
    typer.run(main)
