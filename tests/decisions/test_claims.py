"""Claims on reviews, and withdrawn labels."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from fourtell.card.v1.card_pb2 import LabelRequest
from fourtell.core import Caller, now_micros
from fourtell.decisions import claims
from fourtell.decisions.retention import delete_decisions
from fourtell.decisions.review_calls import claim_review, list_reviews
from fourtell.decisions.withdrawals import withdraw_label, withdrawn_labels
from fourtell.errors import Conflict, Forbidden, NotFound
from fourtell.registry.v1.registry_pb2 import ClaimReviewRequest, ListReviewsRequest, WithdrawLabelRequest
from tests.support.card import Card, request, rule
from tests.support.store import context_of


class Queue:
    """Payments of 1 to 13, of which those over 5 wait for review."""

    def __init__(self, database):
        self.context, self.card = context_of("card", database), Card(database)
        self.card.set_policy(thresholds={"review": 1}, rules=[rule("amount > 5.0", "ACTION_REVIEW")])
        replies = self.card.score_all([request(card_id=f"card-{amount}", amount=amount) for amount in range(1, 14)])
        self.ids = {amount: reply.decision_id for amount, reply in enumerate(replies, 1)}

    def claim(self, name, amount=None, skipped=()):
        """The amount of the review that was given, and who else holds it."""
        asked = ClaimReviewRequest(claimant=name, queue={"order": "REVIEW_ORDER_AMOUNT"})
        asked.decision_id = self.ids.get(amount, "")
        asked.skipped.extend(self.ids[each] for each in skipped)
        reply = claim_review(self.context, Caller(key_name=name), asked)
        return (reply.review.request["amount"], reply.review.claimed_by) if reply.HasField("review") else None

    def label(self, name, amount, **fields):
        item = {"decision_id": self.ids[amount], "fraud": True, "source": name} | fields
        assert self.card.servicer.Label(LabelRequest(items=[item]), Caller(key_name=name)).results[0].added

    def withdraw(self, name, amount, seen_labels, namespace="default"):
        asked = WithdrawLabelRequest(decision_id=self.ids[amount], seen_labels=seen_labels)
        return [label.author for label in withdraw_label(self.context, Caller(namespace, name), asked).labels]

    def waiting(self):
        return list_reviews(self.context, "default", ListReviewsRequest()).total


@pytest.fixture
def queue(database):
    return Queue(database)


def test_the_reviews_of_one_batch_are_listed_in_the_batchs_order(queue):
    listed = list_reviews(queue.context, "default", ListReviewsRequest()).reviews
    assert [review.request["amount"] for review in listed] == list(range(6, 14))


def test_analysts_who_ask_at_once_each_get_their_own_review(queue):
    with ThreadPoolExecutor(10) as pool:
        given = list(pool.map(queue.claim, "abcdefghij"))
    assert sorted(filter(None, given)) == [(amount, "") for amount in range(6, 14)]


def test_a_claim_is_renewed_passed_over_and_lapses(queue, monkeypatch):
    assert queue.claim("a") == queue.claim("a") == queue.claim("a", 13) == (13, "")
    assert queue.claim("b", 13) == (13, "a") and queue.claim("b") == (12, "")
    assert queue.claim("a", skipped=[13]) == (11, "") and queue.claim("c") == (13, "")
    assert queue.claim("a", skipped=[7, 6, 8, 9, 10, 11]) == (7, "")
    assert queue.claim("a", 1) is None
    monkeypatch.setattr(claims, "now_micros", lambda: now_micros() + 31 * 10**6)
    assert queue.claim("d") == (13, "")


def test_only_its_author_withdraws_the_latest_label_and_only_once(queue, database):
    queue.label("a", 13)
    queue.label("b", 13, fraud=False)
    with pytest.raises(Forbidden, match="from `b`"):
        queue.withdraw("a", 13, 2)
    with pytest.raises(NotFound):
        queue.withdraw("b", 13, 2, namespace="other")
    assert queue.withdraw("b", 13, 2) == ["a"] and queue.waiting() == 7
    with pytest.raises(Conflict):
        queue.withdraw("a", 13, 2)
    assert queue.withdraw("a", 13, 1) == [] and queue.waiting() == 8

    queue.label("a", 1)
    assert queue.withdraw("a", 1, 1) == [] and queue.waiting() == 8
    with database.writing() as connection:
        delete_decisions(connection, "card", "default", [queue.ids[13]])
        assert [row.decision_id for row in connection.execute(withdrawn_labels.select())] == [queue.ids[1]]
