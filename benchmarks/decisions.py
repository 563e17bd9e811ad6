"""How fast decisions leave the store, and how fast payments are scored from Kafka. Run it on an idle machine.

python -m benchmarks.decisions export [--rows 1000000]
python -m benchmarks.decisions kafka [--rows 50000]
python -m benchmarks.decisions kill [--rows 50000]
"""

import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import psutil
import typer

from benchmarks import payments
from benchmarks.speed import measured
from fourtell.card.v1.card_pb2 import ScoreBatchRequest
from fourtell.messages import to_json
from harness.kafka import ANSWERS, REQUESTS, Kafka, answers_despite_a_kill, as_messages
from harness.processes import AUTHORISED, Service, fourtell, service, wait_for

app = typer.Typer(add_completion=False)

_BATCH, _SCORED_ROWS = 1000, 20_000


def _payments(rows: int, seed: int = 0) -> list[dict]:
    return list(islice(payments.payments(1, payments.START, seed), rows))


def _as_json(made: list[dict]) -> list[dict]:
    return [to_json(payments.as_request(payment)) for payment in made]


def _score_in_batches(card: Service, made: list[dict]) -> float:
    """Gives the seconds that the calls took, one after another, as a caller who keeps the order must send them."""
    batches = [
        ScoreBatchRequest(items=map(payments.as_request, made[start : start + _BATCH]))
        for start in range(0, len(made), _BATCH)
    ]
    began = time.perf_counter()
    for batch in batches:
        assert all(result.decision_id for result in card.stub.ScoreBatch(batch, metadata=AUTHORISED).results)
    return time.perf_counter() - began


@app.command()
def export(rows: int = 1_000_000) -> None:
    """Some payments are scored and one in a hundred is labelled. The other decisions are later copies of these."""
    with tempfile.TemporaryDirectory() as scratch:
        home, made = Path(scratch), _payments(min(rows, _SCORED_ROWS))
        with service("card", home) as card:
            _score_in_batches(card, made)
        frauds = "".join(f"{payment['transaction_id']},1\n" for payment in made[::100])
        (home / "labels.csv").write_text(f"transaction_id,fraud\n{frauds}")
        fourtell("card", "label", home / "labels.csv", home=home)
        with closing(sqlite3.connect(home / "fourtell.db", isolation_level=None)) as store:
            store.execute("PRAGMA synchronous = OFF")
            names = [column[1] for column in store.execute("PRAGMA table_info(decisions)")]
            for copy in range(1, rows // len(made)):
                changed = {"decision_id": f"'{copy:06x}' || substr(decision_id, 7)", "time": f"time + {copy * 10**9}"}
                columns = ", ".join(changed.get(name, name) for name in names)
                store.execute(f"INSERT INTO decisions SELECT {columns} FROM decisions WHERE rowid <= {len(made)}")
        for name in ("decisions.parquet", "decisions.csv"):
            measured(f"{rows:,} to {name}", home, "decisions", "export", "card", "--out", home / name)
            print(f"   the file has {(home / name).stat().st_size / 1e6:.0f} MB")


def _cpu_seconds(process_id: int) -> float:
    parent = psutil.Process(process_id)
    return sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children(recursive=True)))


@app.command()
def kafka(rows: int = 50_000) -> None:
    """The same payments into two new stores: through `ScoreBatch`, and as JSON on librdkafka's mock cluster."""
    made, cluster = _payments(rows), Kafka()
    with tempfile.TemporaryDirectory() as home, service("card", Path(home)) as card:
        direct = rows / _score_in_batches(card, made)
    cluster.send(REQUESTS, as_messages(_as_json(made)))
    with (
        tempfile.TemporaryDirectory() as home,
        service("card", Path(home)) as card,
        cluster.reading(ANSWERS) as answers,
        cluster.stream("card", card.port, Path(home)) as stream,
    ):
        # From the first answer on, since joining the group takes seconds.
        early = wait_for(lambda: len(answers), "the first answer")
        began, cpu = time.perf_counter(), [_cpu_seconds(each.pid) for each in (stream, card.process)]
        wait_for(lambda: len(answers) >= rows, "every answer", 1200)
        streamed = (rows - early) / (time.perf_counter() - began)
        own, scoring = (
            _cpu_seconds(each.pid) - before for each, before in zip((stream, card.process), cpu, strict=True)
        )
    print(f"ScoreBatch: {direct:,.0f} a second. Kafka: {streamed:,.0f} a second, which is {streamed / direct:.0%}")
    print(f"CPU ms a payment: {own * 1e3 / (rows - early):.3f} in stream, {scoring * 1e3 / (rows - early):.3f} in card")


@app.command()
def kill(rows: int = 50_000) -> None:
    """Kills a consumer on the way, and counts decisions and answers."""
    with tempfile.TemporaryDirectory() as home, service("card", Path(home)) as card:
        answers = answers_despite_a_kill(Kafka(), card.port, Path(home), _as_json(_payments(rows)))
        with closing(sqlite3.connect(Path(home, "fourtell.db"))) as store:
            (decisions,) = store.execute("SELECT count(*) FROM decisions").fetchone()
    print(f"{rows:,} payments, {decisions:,} decisions, {len(answers):,} different answers, {answers.total():,} in all")
    if not rows == decisions == len(answers):
        raise SystemExit("a payment was lost, or decided twice")


if __name__ == "__main__":
    app()
