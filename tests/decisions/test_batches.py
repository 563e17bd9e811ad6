"""What the decisions of a batch have in common is stored once."""

from fourtell.core import Caller, Item
from fourtell.decisions.log import load_decisions
from fourtell.decisions.retention import prune_decisions
from fourtell_cli.signals import local_model
from tests.support.card import request
from tests.support.store import context_of, every_row, row_counts


def test_each_decision_is_read_whole_and_the_shared_part_goes_with_the_last(database, database_url):
    context = context_of("card", database)
    core = context.signal.core(context, local_model("card"))

    def decide(amounts):
        callers = [Caller(trace_id=f"{number:032x}", timings={"queue": number}) for number in range(len(amounts))]
        return core.score([Item(request(amount=each), by) for each, by in zip(amounts, callers, strict=True)])

    # A refund has no currency among its details, so the first batch does not share one.
    replies = decide([10, -5, 30])
    replies += decide([10, 20, 25_000]) + decide([40])
    with database.reading() as connection:
        found = load_decisions(connection, context.signal, [("default", reply.decision_id) for reply in replies])
    found.sort(key=lambda decision: decision.time)
    assert [decision.response for decision in found] == replies
    assert [decision.details["stage_ms"]["queue"] for decision in found] == [0, 1, 2, 0, 1, 2, 0]
    assert [decision.details.get("currency") for decision in found] == ["USD", None, *["USD"] * 5]

    rows = every_row(database_url)
    notices = [replies[0].notice.encode() in row.response for row in rows["decisions"] + rows["decision_batches"]]
    assert sum(notices) == 3
    assert prune_decisions(database, "card", found[2].time) == 2
    assert row_counts(database_url)["decision_batches"] == 2
    assert prune_decisions(database, "card", found[3].time) == 1
    assert row_counts(database_url)["decision_batches"] == 1
