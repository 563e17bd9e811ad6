"""The outbox, and its delivery to a webhook."""

import hmac
import json

import pytest

from fourtell.card.v1.policy_pb2 import SetPolicyRequest
from fourtell.decisions.feed.outbox import DRIFT, FeedEvent, publish
from fourtell.decisions.retention import delete_decisions
from fourtell.errors import InvalidInput, NotFound, SetupError, Unavailable
from fourtell.registry.drift_alarms import update_drift_alarm
from fourtell.registry.v1.registry_pb2 import GetQualityResponse
from fourtell_sentiment.adaptation.log import AdaptationEvent, AdaptationLog
from harness.processes import COMMAND, environment, running, wait_for, wait_while_alive
from tests.support.card import Card
from tests.support.commands import report, run
from tests.support.store import row_counts
from tests.support.web import serving


class Inbox:
    def __init__(self):
        # How many more events it will accept.
        self.room, self.refused, self.events = 10**6, 0, []

    def answer(self, request):
        signature = f"sha256={hmac.new(b'shh', request.body, 'sha256').hexdigest()}"
        event = json.loads(request.body)
        if (request.headers["fourtell-signature"], request.headers["idempotency-key"]) != (signature, event["id"]):
            return 401, {}, b""
        if not self.room:
            self.refused += 1
            return 503, {}, b""
        self.room -= 1
        self.events.append(event)
        return 204, {}, b""


@pytest.fixture
def inbox(monkeypatch, database_url):
    inbox = Inbox()
    with serving(inbox.answer) as url:
        inbox.settings = {
            "FOURTELL_DATABASE_URL": database_url,
            "FOURTELL_FEED_WEBHOOK_URL": f"{url}/hook-secret",
            "FOURTELL_FEED_WEBHOOK_SECRET": "shh",
            "FOURTELL_FEED_POLL_SECONDS": "0.05",
        }
        for name, value in inbox.settings.items():
            monkeypatch.setenv(name, value)
        yield inbox


@pytest.fixture
def card(database):
    card, rule = Card(database), {"name": "large", "when": "amount > 50.0", "action": "ACTION_REVIEW"}
    card.call("SetPolicy", SetPolicyRequest, {"policy": {"thresholds": {"review": 1, "decline": 1}, "rules": [rule]}})
    return card


def deliver(*arguments):
    run("feed", "run", "--once", *arguments)


def test_held_payments_labels_and_alarms_arrive_in_order_through_an_outage(inbox, card, database, database_url):
    card.score(transaction_id="before the feed", amount=60)
    assert row_counts(database_url)["outbox"] == 0
    deliver()
    card.score(transaction_id="approved", amount=10)
    held, _ = (card.score(transaction_id="held", amount=60) for _ in range(2))
    Card(database, namespace="other").score(transaction_id="elsewhere", amount=60)
    for source, fraud in (("chargeback", True), ("chargeback", True), ("analyst", False)):
        card.label(transaction_id="held", fraud=fraud, source=source)
    happened = [AdaptationEvent("alarm", "errors have risen"), AdaptationEvent("rejected", "no gain")]
    AdaptationLog(database, "default").save({}, happened)

    inbox.room = 1
    with pytest.raises(Unavailable, match="kept for the next run"):
        deliver()
    assert report("feed", "list")["feeds"][0]["waiting"] == 3
    inbox.room = 100
    deliver()
    flagged, chargeback, opinion, alarm = inbox.events
    assert (flagged["type"], flagged["signal"], flagged["namespace"]) == ("flagged", "card", "default")
    assert (flagged["decision_id"], flagged["reply"]["action"]) == (held.decision_id, "ACTION_REVIEW")
    assert [(each["label"], each["stands"], each["request"]["transaction_id"]) for each in (chargeback, opinion)] == [
        ("fraud", True, "held"),
        ("good", False, "held"),
    ]
    assert (alarm["type"], alarm["signal"], alarm["detail"]) == ("drift", "sentiment", "errors have risen")
    assert row_counts(database_url)["outbox"] == 0


def test_each_feed_gets_what_it_asked_for_and_an_erased_payment_is_not_sent(inbox, card, database):
    labels_only, texts_only = ("--name=labels", "--type=label"), ("--name=texts", "--signal=sarcasm")
    for arguments in ((), labels_only, texts_only):
        deliver(*arguments)
    erased = card.score(transaction_id="erased", amount=60)
    card.score(transaction_id="kept", amount=70)
    card.label(transaction_id="kept", fraud=True)
    waiting = {feed["name"]: feed["waiting"] for feed in report("feed", "list")["feeds"]}
    assert waiting == {"labels": 1, "texts": 0, "webhook": 3}
    with database.writing() as connection:
        delete_decisions(connection, "card", "default", [erased.decision_id])
    deliver()
    assert [event["request"]["transaction_id"] for event in inbox.events] == ["kept", "kept"]
    assert "1 undelivered" in run("feed", "remove", "labels").stdout
    with pytest.raises(NotFound):
        run("feed", "remove", "labels")


def test_a_shift_in_the_scores_is_announced_once_until_it_has_passed(inbox, database):
    deliver()
    for psi in (0.05, 0.2, 0.3, 0.4, 0.2, 0.3, 0.05, 0.5):
        quality = GetQualityResponse(version="v", drift=[{"name": "amount", "psi": 1}, {"name": "score", "psi": psi}])
        update_drift_alarm(database, "card", "default", quality)
    deliver()
    assert [(event["psi"], event["shifted_features"]) for event in inbox.events] == [
        (0.3, ["amount"]),
        (0.5, ["amount"]),
    ]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_command_retries_until_the_webhook_is_back(inbox, database, tmp_path):
    log, inbox.room = tmp_path / "feed.log", 0
    with running([*COMMAND, "feed", "run"], environment(tmp_path, **inbox.settings), log) as process:
        wait_while_alive(process, log, lambda: "delivering" in log.read_text(), "the feed")
        with database.writing() as connection:
            publish(connection, "default", "card", [FeedEvent(DRIFT, {"detail": number}) for number in range(150)])
        wait_for(lambda: inbox.refused > 2, "three attempts")
        inbox.room = 1000
        wait_for(lambda: len(inbox.events) == 150, "every event")
        process.terminate()
        assert process.wait() == 0
    assert [event["detail"] for event in inbox.events] == list(range(150))
    assert "hook-secret" not in log.read_text()


def test_a_feed_needs_a_secret_and_known_types(monkeypatch):
    monkeypatch.setenv("FOURTELL_FEED_WEBHOOK_URL", "http://127.0.0.1:9")
    with pytest.raises(SetupError, match="FOURTELL_FEED_WEBHOOK_SECRET"):
        deliver()
    with pytest.raises(InvalidInput, match="--type: must be one of flagged"):
        deliver("--type=held")
