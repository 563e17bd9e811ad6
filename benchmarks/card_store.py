"""What a card payment costs in CPU time and in bytes, with a month of history in the store.

python -m benchmarks.card_store [--database-url URL] [--busy-payments 1000000] [--list-items 1000000]

Batches go straight to the service's core, so the figures cover the store, the features, the model, the policy and
the commit, and no transport. On PostgreSQL, the server's own CPU time is not included.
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
from fourtell.card.v1.policy_pb2 import ACTION_DECLINE, Policy, Rule
from fourtell.core import DEFAULT_NAMESPACE, Caller, Item
from fourtell.db.bulk import insert_rows
from fourtell.db.database import Database
from fourtell.errors import FourtellError
from fourtell.memory import trim_memory
from fourtell_card.policy.built_in import BUILT_IN_RULES
from fourtell_card.service import serving_core
from fourtell_card.store.policies import set_policy
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_card.store.tables import list_items as list_table
from fourtell_cli.signals import local_model

_BATCH, _BINS, _ROUNDS = 256, 200, 10
# Holds nothing, so that the cases which are compared under it do the same work.
_LENIENT = {"thresholds": {"review": 1}, "disabled_built_in_rules": [rule.name for rule in BUILT_IN_RULES]}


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


class _Bench:
    def __init__(self, repository: SqlPaymentRepository) -> None:
        self.repository = repository
        self.core = serving_core(repository.store.context, local_model("card"))
        # As a worker does.
        trim_memory()

    def cpu_ms(self, made: Iterator[dict], batches: int, size: int = _BATCH) -> float:
        """For one payment, in the median batch."""
        took = []
        for _ in range(batches):
            items = [
                Item(as_request(each), Caller(trace_id=f"{random.getrandbits(128):032x}", timings={"queue": 0.123}))
                for each in itertools.islice(made, size)
            ]
            began = time.process_time()
            results = self.core.score(items)
            took.append(time.process_time() - began)
            if refusals := [result for result in results if isinstance(result, FourtellError)]:
                raise refusals[0]
        return 1000 * statistics.median(took) / size

    def ratio(self, made: Iterator[dict], *cases: tuple[Policy, dict], size: int = _BATCH) -> float:
        """The second case's CPU time over the first's. A case is a policy and a change to the payments."""
        ratios, hasher = [], self.repository.store.hasher_for(DEFAULT_NAMESPACE)
        for _ in range(_ROUNDS):
            took = []
            for policy, change in cases:
                with self.repository.database.writing() as connection:
                    set_policy(connection, hasher, "benchmark", policy, ())
                took.append(self.cpu_ms((each | change for each in made), 3 if size > 1 else 15, size))
            ratios.append(took[1] / took[0])
        return statistics.median(ratios)

    def fill_list(self, name: str, count: int) -> Policy:
        """Gives a policy that reads the list. Its keys are random, as hashes are."""
        row = {"namespace": DEFAULT_NAMESPACE, "list": name, "note": "", "author": "", "create_time": 0}
        keys = iter(sorted(random.getrandbits(64) - 2**63 for _ in range(count)))
        while some := list(itertools.islice(keys, 20_000)):
            with self.repository.database.writing() as connection:
                insert_rows(connection, list_table, [row | {"item": key, "card": key} for key in some])
        return Policy(**_LENIENT, rules=[Rule(name=name, when=f"card_id in lists.{name}", action=ACTION_DECLINE)])


def main(
    database_url: str = "",
    regions: int = 2,
    batches: int = 100,
    busy_payments: int = 1_000_000,
    list_items: int = 1_000_000,
) -> None:
    """`--database-url` must name an empty database."""
    with tempfile.TemporaryDirectory() as home:
        repository = open_repository(Path(home), database_url or None)
        bench, lenient, traffic = _Bench(repository), Policy(**_LENIENT), []
        cases: dict[str, Callable] = {"a card and a merchant": iter, "all five further entities": _with_entities}
        for number, (name, dressed) in enumerate(cases.items()):
            first = number * regions
            for region in range(first, first + regions):
                history = itertools.islice(payments(1, START - MONTH, region, "", region), REGION_ROWS)
                record(repository, dressed(history))
            traffic.append(live := dressed(payments(regions, START, 1000 + number, "", first)))
            before, batched = _bytes_stored(repository.database), bench.cpu_ms(live, batches)
            size = (_bytes_stored(repository.database) - before) / (batches * _BATCH)
            print(f"{name}: {batched:.3f} ms and {size:,.0f} bytes; alone, {bench.cpu_ms(live, 200, 1):.2f} ms")

        held = bench.ratio(traffic[0], (lenient, {}), (Policy(thresholds={"review": 1e-9}), {}))
        print(f"every payment held: {held:.2f} times none held")
        lists = [(bench.fill_list(name, count), {}) for name, count in (("short", 10), ("long", list_items))]
        print(f"a list of {list_items:,} items: {bench.ratio(traffic[0], *lists):.2f} times one of ten")

        month = (
            {"transaction_id": str(n), "amount": 20, "time": START - MONTH + n * (MONTH // busy_payments)}
            for n in range(busy_payments)
        )
        record(repository, (each | {"card_id": f"visitor {n % 2000}", "ip": "busy"} for n, each in enumerate(month)))
        for size in (_BATCH, 1):
            busy = bench.ratio(traffic[1], (lenient, {}), (lenient, {"ip": "busy"}), size=size)
            print(f"an IP with {busy_payments:,} payments, batches of {size}: {busy:.2f} times a quiet one")


if __name__ == "__main__":
    typer.run(main)
