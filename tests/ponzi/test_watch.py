import hmac
import json
from dataclasses import replace

import httpx
import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from fourtell.core import Caller
from fourtell.db.database import Database
from fourtell.db.migrating import migrate
from fourtell.db.revisions import pending_revisions
from fourtell.db.schema import open_database
from fourtell.decisions.feed.delivery import Delivery
from fourtell.decisions.feed.subscriptions import subscribe
from fourtell.decisions.feed.webhook import Webhook
from fourtell.decisions.withdrawals import withdraw_label
from fourtell.errors import Unavailable
from fourtell.ponzi.v1.ponzi_pb2 import LabelRequest
from fourtell.registry.v1.registry_pb2 import WithdrawLabelRequest
from fourtell.settings import Settings
from fourtell_ponzi.settings import PonziSettings
from fourtell_ponzi.store.contract_features import deployer_of
from fourtell_ponzi.watch.wiring import build_watcher
from harness.ponzi.support import DOUBLER
from harness.processes import COMMAND, environment, fourtell, running, wait_for, wait_while_alive
from tests.ponzi.anvil import word
from tests.support.store import context_of, servicer_of
from tests.support.web import serving_json


class Inbox:
    def __init__(self):
        self.status, self.refused, self.posts, self.signed = 200, 0, [], []

    def answer(self, body, headers):
        status = self.status
        if status == 200:
            self.posts.append(json.loads(body))
            self.signed.append(
                headers["fourtell-signature"] == f"sha256={hmac.new(b'shh', body, 'sha256').hexdigest()}"
            )
        else:
            self.refused += 1
        return status, b""

    def told(self):
        return [(post["type"], post["address"]) for post in self.posts]


@pytest.fixture
def inbox():
    inbox = Inbox()
    with serving_json(inbox.answer) as inbox.url:
        yield inbox


@pytest.fixture
def watch(model, anvil, inbox):
    """Each call is a new watcher, which runs to the head and gives back what it printed."""

    def catch_up(database=None, url=anvil.url, namespace="default", **settings):
        printed = []
        ponzi = PonziSettings(nodes={"local": url}, webhook_url=inbox.url, webhook_secret="shh", **settings)
        context = context_of("ponzi", database or open_database(Settings()))
        build_watcher(ponzi, context, model.bundle, namespace, "", printed.append).catch_up(0)
        return printed

    return catch_up


def test_new_contracts_are_scored_once_whoever_made_them(watch, anvil, contracts, inbox, database):
    direct, factory = anvil.deploy(contracts["Doubler"]), anvil.deploy(contracts["Factory"])
    assert [(line["type"], line["address"]) for line in watch(database)] == [("alert", direct), ("scored", factory)]
    anvil.make(factory, contracts["Throne"])
    anvil.make(factory, contracts["Vault"])
    made = watch(database)
    assert [line["type"] for line in made] == ["alert", "scored"]
    assert watch(database) == []
    assert inbox.told() == [("alert", direct), ("alert", made[0]["address"])] and all(inbox.signed)
    assert inbox.posts[0]["reply"]["evidence"]["payments"]


def test_an_upgrade_to_a_scheme_alerts_for_each_proxy(watch, anvil, contracts, inbox):
    honest, scheme = anvil.deploy(contracts["Vault"]), anvil.deploy(contracts["Doubler"])
    proxy, beacon = anvil.deploy(contracts["UpgradeableProxy"], honest), anvil.deploy(contracts["Beacon"], honest)
    behind_beacon = anvil.deploy(contracts["BeaconProxy"], beacon)
    watch()
    for upgraded in (proxy, beacon):
        anvil.call(upgraded, "upgradeTo(address)", word(scheme))
    watch()
    causes = [(post["address"], post["cause"]) for post in inbox.posts]
    assert causes == [(scheme, "created"), (proxy, "upgraded"), (behind_beacon, "upgraded")]


def test_a_reorganisation_retracts_its_alerts_and_no_others(watch, anvil, contracts, inbox, database):
    kept = anvil.deploy(contracts["Doubler"])
    fork = anvil.ask("evm_snapshot")
    anvil.ask("evm_mine")
    undone = anvil.deploy(contracts["Throne"])
    watch(database)
    anvil.ask("evm_revert", fork)
    # So far the node only looks as if it had fallen behind.
    assert watch(database) == []
    anvil.deploy(contracts["Vault"])
    newcomer = anvil.deploy(contracts["Waterfall"])
    watch(database)
    assert inbox.told() == [("alert", kept), ("alert", undone), ("retraction", undone), ("alert", newcomer)]
    assert inbox.posts[2]["retracts"] == inbox.posts[1]["id"]


def test_alerts_wait_in_order_for_a_webhook_that_is_down(watch, anvil, contracts, inbox, database):
    inbox.status = 503
    schemes = [anvil.deploy(contracts[name]) for name in ("Doubler", "Throne")]
    with pytest.raises(Unavailable, match="kept for the next run"):
        watch(database)
    inbox.status = 200
    assert watch(database) == []
    assert inbox.told() == [("alert", scheme) for scheme in schemes]


def test_the_first_releases_undelivered_alerts_are_sent_as_they_were(watch, inbox, database_url):
    old = Database(database_url)
    bodies = [{"type": "alert", "id": f"alert-{number}", "address": "0x1"} for number in range(3)]
    with old.writing() as connection:
        for revision in pending_revisions(connection):
            if revision.number == "0005":
                revision.apply(connection)
        columns = "namespace, chain, block_number, stands, body, delivery_time"
        for body, delivery_time in zip(bodies, (1, None, None), strict=True):
            insert = f"INSERT INTO ponzi_alerts ({columns}) VALUES ('default', 'local', 0, true, :body, :time)"
            connection.execute(sa.text(insert), {"body": json.dumps(body), "time": delivery_time})
    migrate(old)
    watch(old)
    old.engine.dispose()
    assert inbox.posts == bodies[1:] and all(inbox.signed)


def test_a_feed_gets_the_alerts_too(watch, anvil, contracts, inbox, database):
    subscribe(database, "default", "all", [], [])
    anvil.deploy(contracts["Doubler"])
    (printed,) = watch(database)
    assert Delivery(database, "default", "all", Webhook(SecretStr(inbox.url), SecretStr("shh")), 1).deliver()
    own, flagged, alert = inbox.posts
    assert own == printed and alert == own | {"signal": "ponzi", "namespace": "default", "time": alert["time"]}
    assert (flagged["type"], flagged["reply"]) == ("flagged", own["reply"])


def test_a_block_waits_for_its_confirmations(watch, anvil, contracts):
    anvil.deploy(contracts["Doubler"])
    assert watch(confirmations=1) == []
    anvil.ask("evm_mine")
    assert [line["type"] for line in watch(confirmations=1)] == ["alert"]


@pytest.mark.parametrize(("lacking", "found"), [(("debug_",), 4), (("debug_", "trace_"), 3)])
def test_a_node_with_fewer_kinds_of_trace_is_used_as_far_as_it_goes(watch, anvil, contracts, lacking, found):
    def forward(body, _):
        call = json.loads(body)
        if isinstance(call, dict) and call["method"].startswith(lacking):
            return 200, {"id": call["id"], "error": {"code": -32601}}
        return 200, httpx.post(anvil.url, json=call, trust_env=False).content

    scheme, factory = anvil.deploy(contracts["Doubler"]), anvil.deploy(contracts["Factory"])
    anvil.make(factory, contracts["Vault"])
    logs_when_made = contracts["UpgradeableProxy"]
    anvil.make(factory, type(logs_when_made)("", logs_when_made.creation + word(scheme), b"", ""))
    with serving_json(forward) as url:
        printed = watch(url=url)
    assert [line["cause"] for line in printed] == ["created"] * found and printed[-1]["type"] == "alert"


def test_the_command_loses_nothing_when_it_is_killed_with_the_webhook_down(anvil, contracts, inbox, tmp_path):
    variables = environment(
        tmp_path,
        FOURTELL_PONZI_NODES=json.dumps({"local": f"{anvil.url}/?key=node-secret"}),
        FOURTELL_PONZI_WEBHOOK_URL=f"{inbox.url}/hook-secret",
        FOURTELL_PONZI_POLL_SECONDS=0.05,
    )
    first_log, second_log = tmp_path / "first.log", tmp_path / "second.log"
    inbox.status = 500
    with running([*COMMAND, "watch"], variables, first_log) as process:
        wait_while_alive(process, first_log, lambda: "watching local" in first_log.read_text(), "the watcher")
        first = anvil.deploy(contracts["Doubler"])
        wait_for(lambda: inbox.refused > 1, "a second attempt")
        process.kill()
        process.wait()
    second = anvil.deploy(contracts["Throne"])
    inbox.status = 200
    with running([*COMMAND, "watch"], variables, second_log) as process:
        wait_while_alive(process, second_log, lambda: len(inbox.posts) == 2, "both alerts")
        process.terminate()
        assert process.wait() == 0
    assert inbox.told() == [("alert", first), ("alert", second)]
    assert "-secret" not in first_log.read_text() + second_log.read_text()


def test_the_command_follows_a_promotion_and_its_decisions_replay(anvil, contracts, variant, tmp_path):
    settings = {"FOURTELL_PONZI_NODES": json.dumps({"local": anvil.url}), "FOURTELL_PONZI_POLL_SECONDS": 0.05}
    log, promoted = tmp_path / "watch.log", variant("ponzi")

    def next_reply():
        address = anvil.deploy(contracts["Doubler"])
        line = wait_for(
            lambda: next((each for each in log.read_text().splitlines() if address in each), None), "a line"
        )
        return json.loads(line)["reply"]

    with running([*COMMAND, "watch"], environment(tmp_path, **settings), log) as process:
        wait_while_alive(process, log, lambda: "watching local" in log.read_text(), "the watcher")
        first = next_reply()
        fourtell("models", "add", promoted.path, home=tmp_path)
        fourtell("models", "promote", "ponzi", promoted.version, home=tmp_path)
        wait_for(lambda: next_reply()["model"]["version"] == promoted.version, "the switch", 30)
    assert first["model"]["version"] != promoted.version
    assert fourtell("replay", first["decision_id"], home=tmp_path, check=False).returncode == 0


@pytest.mark.parametrize(
    "refusal",
    [
        (403, {"id": 0, "error": {"code": -32601, "message": "method is not whitelisted"}}),
        (413, {"id": 0, "error": {"code": -32005, "message": "response is too large"}}),
        (200, {"id": 0, "error": {"code": -32005, "message": "limit exceeded"}}),
        (403, b"<html>Forbidden"),
    ],
)
def test_a_node_that_refuses_traces_and_logs_is_read_by_its_receipts(watch, anvil, contracts, refusal):
    proxy = anvil.deploy(contracts["UpgradeableProxy"], anvil.deploy(contracts["Vault"]))
    scheme = anvil.deploy(contracts["Doubler"])
    anvil.call(proxy, "upgradeTo(address)", word(scheme))
    barred = ("debug_", "trace_", "eth_getLogs", "eth_getBlockReceipts")
    with anvil.behind(lambda asked: any(method in str(asked) for method in barred) and refusal) as url:
        alerts = [(line["address"], line["cause"]) for line in watch(url=url) if line["type"] == "alert"]
    assert alerts == [(scheme, "created"), (proxy, "upgraded")]


def test_a_backfill_judges_each_block_by_its_own_code_where_the_node_has_it(watch, anvil, contracts, database):
    proxy = anvil.deploy(contracts["UpgradeableProxy"], anvil.place("0x" + "a1" * 20, DOUBLER))
    anvil.call(proxy, "upgradeTo(address)", word(anvil.deploy(contracts["Vault"])))
    seen = [
        (line["type"], line["reply"]["evidence"]["block_number"])
        for line in watch(database)
        if line["address"] == proxy
    ]
    assert seen == [("alert", "1"), ("scored", "3")]

    def pruned(asked):
        is_old = "eth_getCode" in str(asked) and "'0x3'" not in str(asked)
        return is_old and (200, {"id": 0, "error": {"code": -32000, "message": "missing trie node"}})

    with anvil.behind(pruned) as url:
        assert {line["reply"]["evidence"]["block_number"] for line in watch(url=url, namespace="pruned")} == {"3"}


def test_an_analysts_verdict_alerts_on_matching_contracts_that_were_already_seen(
    watch, model, anvil, contracts, inbox, database
):
    code = contracts["SignedPayouts"]
    copy = replace(code, creation=code.creation.replace(b"\x61\x51\x67", b"\x61\x51\x68"))
    addresses = sorted([anvil.deploy(code), anvil.deploy(copy)])
    alerted = anvil.deploy(contracts["Doubler"])
    anvil.deploy(contracts["Vault"])
    hashes = [line["reply"]["code_hash"] for line in watch(database)]
    labels = LabelRequest(items=[{"code_hash": code_hash, "ponzi": True} for code_hash in (hashes[0], hashes[2])])
    matches = servicer_of(database, model).Label(labels, Caller()).matches
    assert [(each.chain, each.address) for each in matches] == [
        ("local", each) for each in sorted([*addresses, alerted])
    ]

    assert [(line["address"], line["cause"]) for line in watch(database)] == [
        (each, "analyst_verdict") for each in addresses
    ]
    assert watch(database) == []
    assert inbox.told() == [("alert", each) for each in (alerted, *addresses)]


@pytest.mark.parametrize("barred", [(), ("debug_",), ("debug_", "trace_")])
def test_an_upgrade_that_emits_no_event_is_found(watch, anvil, contracts, database, barred):
    honest, scheme = anvil.deploy(contracts["Vault"]), anvil.place("0x" + "a1" * 20, DOUBLER)
    direct, relayed, beacon = (anvil.deploy(contracts[name]) for name in ("QuietProxy", "QuietProxy", "QuietBeacon"))
    behind_beacon = sorted(anvil.deploy(contracts["BeaconProxy"], beacon) for _ in range(2))
    anvil.call(direct, "setLogic(address)", word(honest))
    anvil.call(direct, "visit()", b"")
    anvil.call(direct, "setLogic(address)", word(scheme))
    anvil.call(beacon, "setLogic(address)", word(scheme))
    anvil.call(anvil.deploy(contracts["Relay"]), "setLogic(address,address)", word(relayed) + word(scheme))
    with anvil.behind(lambda asked: any(method in str(asked) for method in barred) and (403, b"")) as url:
        upgrades = [(line["type"], line["address"]) for line in watch(database, url) if line["cause"] == "upgraded"]
    expected = [("scored", direct), ("alert", direct), ("scored", beacon), *(("alert", each) for each in behind_beacon)]
    # Receipts do not show one contract's call to another.
    assert upgrades == expected + [("alert", relayed)] * ("trace_" not in barred)


@pytest.mark.parametrize("barred", [(), ("debug_",), ("debug_", "trace_")])
def test_the_deployer_is_whoever_sent_the_transaction(watch, anvil, contracts, barred):
    first, second = (account.lower() for account in anvil.ask("eth_accounts")[:2])
    scheme, factory = anvil.deploy(contracts["Doubler"]), anvil.deploy(contracts["Factory"])
    logs_when_made = replace(proxy := contracts["UpgradeableProxy"], creation=proxy.creation + word(scheme))
    anvil.make(factory, logs_when_made, **{"from": second})
    with anvil.behind(lambda asked: any(method in str(asked) for method in barred) and (403, b"")) as url:
        deployers = [line["reply"]["evidence"].get("deployer", {}) for line in watch(url=url)]
    assert [(each.get("address"), each.get("flagged_contracts", 0)) for each in deployers] == [
        (first, 0),
        (first, 1),
        (None if "trace_" in barred else second, 0),
    ]


def test_an_analysts_verdict_and_its_withdrawal_reach_the_deployers_record(watch, model, anvil, contracts, database):
    anvil.deploy(contracts["Doubler"])
    reply, context = watch(database)[0]["reply"], context_of("ponzi", database)

    def flagged():
        watch(database)
        with database.reading() as connection:
            return deployer_of(connection, "default", "", "", anvil.ask("eth_accounts")[0]).flagged_contracts

    assert flagged() == 1
    cleared = LabelRequest(items=[{"code_hash": reply["code_hash"], "ponzi": False}])
    assert not servicer_of(database, model).Label(cleared, Caller()).matches
    assert flagged() == 0
    withdraw_label(context, Caller(), WithdrawLabelRequest(decision_id=reply["decision_id"], seen_labels=1))
    assert flagged() == 1
