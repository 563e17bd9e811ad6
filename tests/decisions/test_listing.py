"""`ListDecisions` and `ListReviews`."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fourtell.card.v1.card_pb2 import ScoreBatchRequest, ScoreResponse
from fourtell.card.v1.policy_pb2 import SetPolicyRequest
from fourtell.core import Caller, DecisionRecord, stamp
from fourtell.decisions import listing, ordering, search
from fourtell.decisions.log import decisions, insert_decisions
from fourtell.decisions.review_calls import list_reviews
from fourtell.errors import InvalidInput
from fourtell.messages import from_json, to_json
from fourtell.registry.v1.registry_pb2 import ListDecisionsRequest, ListReviewsRequest
from harness.processes import AUTHORISED, service
from harness.samples import at, samples
from tests.support.card import Card, request
from tests.support.deployment import deployment
from tests.support.store import context_of

HOLD_LARGE = {
    "thresholds": {"review": 1, "decline": 1},
    "rules": [{"name": "large", "when": "amount > 50.0", "action": "ACTION_REVIEW"}],
}


def page(database, namespace="default", **fields):
    asked = from_json(fields, ListDecisionsRequest())
    return to_json(listing.list_decisions(context_of("card", database), namespace, asked))


def reviews_page(database, **fields):
    asked = from_json(fields, ListReviewsRequest())
    return to_json(list_reviews(context_of("card", database), "default", asked))


def all_pages(read_page, name, **fields):
    found, token = [], ""
    while True:
        reply = read_page(page_token=token, **fields)
        assert len(reply[name]) <= fields.get("page_size", 50)
        found += reply[name]
        if not (token := reply["next_page_token"]):
            return found


def listed(database, **fields):
    found = all_pages(lambda **asked: page(database, **asked), "decisions", **fields)
    return [int(each["request"]["transaction_id"]) for each in found]


@pytest.fixture
def card(database):
    """Payments 0 to 19, of 10 to 105. Those from 9 on are held, and the last has no exchange rate."""
    card = Card(database)
    card.call("SetPolicy", SetPolicyRequest, {"policy": HOLD_LARGE})
    Card(database, namespace="other").score(transaction_id="99")
    card.score_all(
        [
            request(
                transaction_id=str(number),
                card_id=f"card-{number % 3}",
                merchant=f"Shop {number % 2}",
                amount=10 + 5 * number,
                currency="CHF" if number == 19 else "",
                time=at(days=number),
            )
            for number in range(20)
        ]
    )
    return card


def test_every_filter_gives_its_decisions_in_either_order_on_pages_of_any_size(card, database, monkeypatch):
    card.label(transaction_id="4", fraud=True, source="analyst")
    card.label(transaction_id="5", fraud=True, source="analyst")
    card.label(transaction_id="5", fraud=False, source="analyst")
    everything = page(database)["decisions"]
    stored_card = everything[1]["request"]["card_id"]
    cases = [
        ({}, range(20)),
        ({"start_time": everything[3]["decision_time"], "end_time": everything[7]["decision_time"]}, range(3, 7)),
        ({"start_time": "2999-01-01T00:00:00Z"}, []),
        ({"result": "ACTION_REVIEW"}, range(9, 19)),
        ({"result": "NOT_ASSESSED"}, [19]),
        ({"label": "fraud"}, [4]),
        ({"label": "none"}, [*range(4), *range(6, 20)]),
        ({"model_version": everything[0]["stored"]["model"]["version"]}, range(20)),
        ({"model_version": "0" * 12}, []),
        ({"entity": {"kind": "card_id", "value": "card-1"}}, range(1, 20, 3)),
        ({"entity": {"kind": "card_id", "value": stored_card}, "result": "ACTION_APPROVE"}, [1, 4, 7]),
        ({"entity": {"kind": "merchant", "value": "SHOP 0"}}, range(0, 20, 2)),
    ]
    assert [each["label"] for each in everything[5]["labels"]] == ["fraud", "good"]
    for page_size, is_hurried in ((50, False), (3, False), (2, True)):
        if is_hurried:
            monkeypatch.setattr(listing, "_SEARCH_SECONDS", 0)
            monkeypatch.setattr(listing, "_SEARCH_CHUNK_ROWS", 3)
            monkeypatch.setattr(search, "_ROWS_SEARCHED", 4)
        for filters, expected in cases:
            assert listed(database, page_size=page_size, **filters) == list(expected), filters
            assert listed(database, page_size=page_size, newest_first=True, **filters) == list(expected)[::-1], filters


def test_decisions_that_share_a_time_are_each_listed_once(card, database):
    with database.writing() as connection:
        connection.execute(decisions.update().values(time=10**15))
    for newest_first in (False, True):
        assert sorted(listed(database, page_size=3, newest_first=newest_first)) == list(range(20))


def test_a_wrong_filter_or_token_is_named(card, database):
    token = page(database, page_size=1)["next_page_token"]
    for fields, message in (
        ({"result": "held"}, "result: must be one of ACTION_APPROVE, ACTION_REVIEW"),
        ({"label": "1"}, "label: must be one of good, fraud, none"),
        ({"entity": {"kind": "planet", "value": "Mars"}}, "entity.kind: must be .*card_id"),
        ({"page_token": token, "newest_first": True}, "page_token: was given for another"),
        ({"page_token": token, "namespace": "other"}, "page_token: was given for another"),
        *(({"page_token": wrong}, "is not a token") for wrong in (token[:-3], "é", "W10", "NQ", "WzEsMiwzXQ")),
    ):
        with pytest.raises(InvalidInput, match=message):
            page(database, **fields)


def insert(connection, card, transaction_id):
    model, caller = card.servicer.context.model, Caller()
    response = ScoreResponse(**stamp(model, caller))
    record = DecisionRecord(caller, request(transaction_id=transaction_id), response, {"payment": transaction_id})
    insert_decisions(connection, model, [record])


def test_a_clock_that_has_gone_back_hides_nothing(card, database):
    with database.writing() as connection:
        connection.execute(decisions.update().values(time=decisions.c.time + 10**9))
    token = page(database)["resume_token"]
    card.score(transaction_id="20")
    (found,) = page(database, page_token=token)["decisions"]
    assert found["request"]["transaction_id"] == "20"


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_reader_waits_for_a_decision_that_commits_after_a_later_one(database, monkeypatch):
    card, is_waiting, pause = Card(database), threading.Event(), ordering.time.sleep
    monkeypatch.setattr(ordering.time, "sleep", lambda seconds: is_waiting.set() or pause(seconds))
    with ThreadPoolExecutor(1) as reader:
        with database.writing() as slow:
            insert(slow, card, "1")
            with database.writing() as quick:
                insert(quick, card, "2")
            reading = reader.submit(listed, database)
            assert is_waiting.wait(4)
        assert reading.result() == [1, 2]


def test_a_reader_who_pages_while_two_replicas_write_sees_each_decision_once(database, database_url, tmp_path):
    def write(replica, name):
        batches = [
            ScoreBatchRequest(items=[request(card_id=f"{name}-{number}-{item}", merchant=None) for item in range(size)])
            for number, size in zip(range(40), itertools.cycle([1, 30, 3]))
        ]
        replies = [replica.stub.ScoreBatch(batch, metadata=AUTHORISED) for batch in batches]
        return [result.decision_id for reply in replies for result in reply.results]

    seen, token, pages_during_writes = [], "", 0
    with (
        service("card", tmp_path, FOURTELL_DATABASE_URL=database_url) as first,
        service("card", tmp_path, FOURTELL_DATABASE_URL=database_url) as second,
        ThreadPoolExecutor(4) as pool,
    ):
        writers = [pool.submit(write, replica, name) for name, replica in enumerate([first, second] * 2)]
        while True:
            were_done = all(writer.done() for writer in writers)
            reply = page(database, page_size=200, page_token=token)
            seen += [each["decision_id"] for each in reply["decisions"]]
            token, pages_during_writes = reply["resume_token"], pages_during_writes + (not were_done)
            if were_done and not reply["next_page_token"]:
                break
    assert pages_during_writes > 2
    assert sorted(seen) == sorted(each for writer in writers for each in writer.result())


def test_reviews_are_paged_filtered_and_sorted(card, database):
    def waiting(**fields):
        return all_pages(lambda **asked: reviews_page(database, **asked), "reviews", page_size=3, **fields)

    card.score(transaction_id="20", amount=60, card_id="card-9")
    oldest_first = [each["request"]["transaction_id"] for each in waiting()]
    assert sorted(map(int, oldest_first)) == [*range(9, 19), 20] and oldest_first[-1] == "20"
    assert waiting(order="REVIEW_ORDER_NEWEST")[0]["request"]["transaction_id"] == "20"
    amounts = [each["request"]["amount"] for each in waiting(order="REVIEW_ORDER_AMOUNT", min_amount=60)]
    assert amounts == [100, 95, 90, 85, 80, 75, 70, 65, 60, 60]
    risks = [each["stored"]["fraud_probability"] for each in waiting(order="REVIEW_ORDER_RISK")]
    assert len(risks) == 11 and risks == sorted(risks, reverse=True) and risks[0] > risks[-1]
    assert reviews_page(database, min_risk=risks[0], page_size=1)["total"] == risks.count(risks[0])
    assert reviews_page(database, end_time="2001-01-01T00:00:00Z")["total"] == 0


@pytest.mark.parametrize(
    ("signal_name", "filters", "position"),
    [
        ("sentiment", {"entity": {"kind": "entity", "value": "ACME"}, "result": "SENTIMENT_NEGATIVE"}, 1),
        ("sarcasm", {"result": "sarcastic"}, 0),
    ],
)
def test_a_text_signal_lists_its_decisions_over_http(signal_name, filters, position, tmp_path):
    with deployment(signal_name, tmp_path) as deployed:
        results = deployed.call("score-batch", {"items": samples(signal_name)[:2]})["results"]
        (found,) = deployed.call("list-decisions", filters)["decisions"]
        assert found["decision_id"] == results[position]["decision_id"]
        assert deployed.post("list-decisions", key=deployed.new_key("till", "--scope=score")).status_code == 403
