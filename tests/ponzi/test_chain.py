import logging
import threading
import time
from types import SimpleNamespace

import pytest
from pydantic import SecretStr

from fourtell.decisions.log import load_decisions
from fourtell.errors import InvalidInput, SetupError, Unavailable
from fourtell.ponzi.v1.ponzi_pb2 import Activity, Pattern, Verdict
from fourtell.settings import load
from fourtell_ponzi.chain.node import Node
from fourtell_ponzi.chain.view import RecordedNode
from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.settings import PonziSettings
from fourtell_ponzi.signal import PonziSignal
from fourtell_ponzi.store.repository import PonziStore
from harness.ponzi.support import DOUBLER, Scorer, minimal_proxy
from harness.processes import free_port
from tests.ponzi.anvil import word
from tests.support.web import serving_json

SOMEWHERE, ELSEWHERE = "0x" + "a1" * 20, "0x" + "b2" * 20
SECRET = "key-0123456789"
MATRIX_PRICE = 3 * 10**16


@pytest.fixture
def score(model, anvil):
    return Scorer(model, nodes={"local": anvil.url})


def test_every_kind_of_proxy_is_judged_by_its_target(score, anvil, contracts):
    for name, verdict in (("RateQueue", Verdict.VERDICT_PONZI), ("Vault", Verdict.VERDICT_NO_SIGN)):
        target = anvil.deploy(contracts[name])
        beacon, upgradeable = (
            anvil.deploy(contracts["Beacon"], target),
            anvil.deploy(contracts["UpgradeableProxy"], target),
        )
        proxies = {
            anvil.place(SOMEWHERE, minimal_proxy(target)): ["fixed"],
            anvil.place(ELSEWHERE, bytes.fromhex(f"ef0100{target[2:]}")): ["eip-7702"],
            upgradeable: ["eip-1967"],
            anvil.deploy(contracts["BeaconProxy"], beacon): ["beacon"],
            anvil.deploy(contracts["FixedBeaconProxy"], beacon): ["beacon"],
            anvil.deploy(contracts["UpgradeableProxy"], SOMEWHERE): ["eip-1967", "fixed"],
        }
        for address, kinds in proxies.items():
            reply = score(address=address)
            assert (reply.verdict, reply.code_hash) == (verdict, score(contracts[name].runtime).code_hash)
            assert [hop.kind for hop in reply.evidence.proxies] == kinds
            assert reply.evidence.proxies[-1].target == target


def test_a_proxys_code_is_followed_only_on_a_named_chain(score, anvil):
    proxy = minimal_proxy(anvil.place(SOMEWHERE, DOUBLER))
    assert score(proxy).verdict == Verdict.VERDICT_CANNOT_ASSESS
    assert score(proxy, chain="Local").verdict == Verdict.VERDICT_PONZI


def test_an_account_that_cannot_be_judged_gets_the_reason(score, model, anvil, contracts):
    reasons = {
        ELSEWHERE: "the account has no code",
        anvil.deploy(contracts["UpgradeableProxy"], ELSEWHERE): f"{ELSEWHERE}, which has no code",
        anvil.deploy(contracts["BeaconProxy"], ELSEWHERE): "names no code",
        anvil.deploy(contracts["Diamond"]): "does not list them",
        anvil.place(SOMEWHERE, minimal_proxy(SOMEWHERE)): "circle",
    }
    for address, reason in reasons.items():
        reply = score(address=address)
        assert reply.verdict == Verdict.VERDICT_CANNOT_ASSESS and not reply.HasField("ponzi_probability")
        assert reason in reply.not_assessed
    assert "send its address" in score(contracts["UpgradeableProxy"].runtime, chain="local").not_assessed
    assert "FOURTELL_PONZI_NODES" in Scorer(model)(address=SOMEWHERE).not_assessed
    assert isinstance(unknown := score(address=SOMEWHERE, chain="mars"), InvalidInput) and unknown.field == "chain"


def refusal(call, message, code=-32000):
    return {"jsonrpc": "2.0", "id": call and call["id"], "error": {"code": code, "message": message}}


@pytest.fixture
def stored_terms(anvil, contracts):
    """A scheme with real terms of 2.5% a day, and its token."""
    token = anvil.deploy(contracts["Dollar"])
    return anvil.deploy(contracts["StoredTerms"], token, 25), token


def test_soladys_beacon_proxy_is_followed_and_who_can_upgrade_is_named(score, anvil, contracts):
    target, admin = anvil.place(ELSEWHERE, DOUBLER), "0x" + "c3" * 20
    beacon, beacon_slot = anvil.deploy(contracts["Beacon"], target), slot_named("eip1967.proxy.beacon")
    code = f"363d3d373d3d363d602036600436635c60da1b60e01b36527f{beacon_slot[2:]}"
    code += "545afa5036515af43d6000803e604d573d6000fd5b3d6000f3"
    anvil.ask("anvil_setStorageAt", anvil.place(SOMEWHERE, bytes.fromhex(code)), beacon_slot, f"0x{word(beacon).hex()}")
    reply = score(address=SOMEWHERE)
    assert (reply.verdict, reply.evidence.proxies[0].beacon) == (Verdict.VERDICT_PONZI, beacon)

    proxy = anvil.deploy(contracts["UpgradeableProxy"], target)
    anvil.ask("anvil_setStorageAt", proxy, slot_named("eip1967.proxy.admin"), f"0x{word(admin).hex()}")
    assert score(address=proxy).evidence.proxies[0].upgrader == admin


def slot_named(name):
    return f"0x{int.from_bytes(keccak256(name.encode())) - 1:064x}"


def test_a_diamonds_facets_are_judged_together(score, anvil, contracts):
    facets = [anvil.deploy(contracts[name]) for name in ("DepositFacet", "WithdrawalFacet")]
    assert all(score(address=facet).evidence.pattern != Pattern.PATTERN_PONZI for facet in facets)
    reply = score(address=anvil.deploy(contracts["ListingDiamond"], *facets))
    assert (reply.verdict, reply.evidence.terms.daily_return) == (Verdict.VERDICT_PONZI, 0.04)
    owner = anvil.ask("eth_accounts")[0].lower()
    assert {(hop.kind, hop.target, hop.upgrader) for hop in reply.evidence.proxies} == {
        ("eip-2535", each, owner) for each in facets
    }


def test_a_matrix_with_members_is_flagged_from_its_address_with_what_really_happened(score, anvil, contracts):
    matrix, members = anvil.deploy(contracts["LevelClub"]), anvil.ask("eth_accounts")[1:9]
    for referrer, member in enumerate(members, 1):
        anvil.call(matrix, "join(uint256)", word(referrer), value=hex(MATRIX_PRICE), **{"from": member})
    reply = score(address=matrix)
    assert (reply.verdict, reply.evidence.pattern) == (Verdict.VERDICT_PONZI, Pattern.PATTERN_PONZI)
    activity = reply.evidence.activity
    assert (activity.deposits, activity.deposited) == (8, pytest.approx(8 * MATRIX_PRICE / 1e18))
    assert activity.payouts >= 8 and activity.balance == pytest.approx(activity.deposited - activity.paid_out)


def test_a_tokens_real_movements_are_shown_unless_the_node_has_no_logs(score, model, anvil, stored_terms):
    scheme, token = stored_terms
    anvil.call(scheme, "invest(address,uint256)", word(0) + word(500 * 10**6))
    evidence = score(address=scheme).evidence
    assert (evidence.terms.token, evidence.terms.daily_return) == (token, 0.025)
    assert evidence.activity == Activity(balance=460, deposits=1, deposited=500, payouts=1, paid_out=40)

    with anvil.behind(lambda asked: "eth_getLogs" in str(asked) and (500, b"")) as url:
        without_logs = Scorer(model, nodes={"local": url})
        assert [without_logs(address=scheme).evidence.activity for _ in range(2)] == [Activity(balance=460)] * 2


def test_an_earlier_block_is_read_when_it_is_named(score, anvil, contracts):
    proxy = anvil.deploy(contracts["UpgradeableProxy"], anvil.deploy(contracts["Vault"]))
    anvil.call(proxy, "upgradeTo(address)", word(anvil.deploy(contracts["Doubler"])))
    then, now = score(address=proxy, block_number=2), score(address=proxy)
    assert (then.verdict, then.evidence.block_number, now.verdict) == (
        Verdict.VERDICT_NO_SIGN,
        2,
        Verdict.VERDICT_PONZI,
    )
    assert score(address=proxy, block_number=99).field == "block_number"


def test_a_passing_error_from_a_beacon_is_an_outage_and_a_revert_is_not(model, anvil, contracts):
    proxy = anvil.deploy(contracts["BeaconProxy"], anvil.deploy(contracts["Beacon"], anvil.place(SOMEWHERE, DOUBLER)))

    def with_calls_failing(message):
        with anvil.behind(lambda asked: "eth_call" in str(asked) and (200, refusal(asked, message))) as url:
            return Scorer(model, nodes={"local": url})(address=proxy)

    assert isinstance(with_calls_failing("header not found"), Unavailable)
    assert "names no code" in with_calls_failing("execution reverted").not_assessed


def test_chain_state_is_used_and_recorded_but_not_cached(model, anvil, contracts, database):
    score = Scorer(model, PonziStore(database), nodes={"local": anvil.url})
    address = anvil.deploy(contracts["FixedTerm"])
    reply = score(address=address)
    assert (reply.verdict, reply.evidence.storage, reply.evidence.block_number) == (Verdict.VERDICT_PONZI, "chain", 1)

    # With nothing in its storage it pays nothing, and still tells as much as its code.
    blank_clone = score(address=anvil.place(SOMEWHERE, contracts["FixedTerm"].runtime))
    assert (blank_clone.code_hash, blank_clone.evidence.storage) == (reply.code_hash, "seeded")
    assert blank_clone.ponzi_probability == score(contracts["FixedTerm"].runtime).ponzi_probability

    with database.reading() as connection:
        (decision,) = load_decisions(connection, PonziSignal(), [("default", reply.decision_id)])
    details = decision.details

    class Replay:
        def name_of(self, chain):
            return details["chain"]

        def find(self, chain):
            return RecordedNode(details["chain_reads"])

    again = Scorer(model, chains=Replay())(address=address)
    assert (again.ponzi_probability, again.evidence.payments) == (reply.ponzi_probability, reply.evidence.payments)


@pytest.mark.parametrize(
    ("largest", "refuse"),
    [
        (1, lambda batch: (400, refusal(None, "no batches"))),
        (10, lambda batch: (200, refusal(None, "maximum 10 calls in 1 batch", -32014))),
        (10, lambda batch: (413, b"<html>Request Entity Too Large")),
        (10, lambda batch: (200, [refusal(batch[0], "batch too large", -32600)])),
        (3, lambda batch: (403, [refusal(call, "Batch of more than 3 requests") for call in batch])),
    ],
)
def test_a_refused_batch_is_sent_in_smaller_ones_and_tried_whole_again_later(anvil, monkeypatch, largest, refuse):
    sizes = []

    def limit(asked):
        sizes.append(len(asked) if isinstance(asked, list) else 1)
        return sizes[-1] > largest and refuse(asked)

    questions = [("eth_blockNumber", [])] * 30
    with anvil.behind(limit) as url:
        node = Node("local", SecretStr(url), 30)
        assert node.ask(questions) == ["0x0"] * 30
        sizes.clear()
        assert node.ask(questions) == ["0x0"] * 30 and sizes == [largest] * (30 // largest)
        later = time.monotonic() + 301
        monkeypatch.setattr("fourtell_ponzi.chain.node.time", SimpleNamespace(monotonic=lambda: later))
        node.ask(questions)
        assert 30 in sizes


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (503, SECRET.encode()),
        (302, b""),
        (200, b"<html>" + SECRET.encode()),
        (200, {"id": 0, "error": {"message": f"bad key {SECRET}"}}),
        (200, {"id": 0, "result": {"number": SECRET}}),
        (200, {"id": 0, "result": {"number": "0x1", "timestamp": "0x1"}}),
        (200, [None]),
    ],
)
def test_a_broken_node_fails_its_item_alone_and_keeps_its_url_secret(model, caplog, status, body):
    caplog.set_level(logging.INFO)
    with serving_json(lambda *_: (status, body)) as url:
        score = Scorer(model, nodes={"main": f"{url}/{SECRET}"})
        failed, answered = score.all({"address": SOMEWHERE}, {"bytecode": DOUBLER.hex()})
    assert isinstance(failed, Unavailable) and "the node for main" in str(failed)
    assert answered.verdict == Verdict.VERDICT_PONZI
    assert SECRET not in f"{failed} {failed.__cause__} {caplog.text}"


def test_a_node_that_is_down_is_unavailable(model):
    failed = Scorer(model, nodes={"main": f"http://127.0.0.1:{free_port()}/{SECRET}"})(address=SOMEWHERE)
    assert isinstance(failed, Unavailable) and str(failed) == "the node for main cannot be reached"


def test_a_node_that_hangs_is_waited_for_once(model):
    asked, release = [], threading.Event()

    def hang(body, _):
        asked.append(body)
        release.wait()
        return 200, b""

    with serving_json(hang) as url:
        replies = Scorer(model, nodes={"main": url}, node_timeout_seconds=0.3).all(*[{"address": SOMEWHERE}] * 3)
        release.set()
    assert [str(reply) for reply in replies] == ["the node for main did not answer in time"] * 3
    assert len(asked) <= 1


@pytest.mark.parametrize("nodes", [f"https://node.example/{SECRET}", f'{{"main": "ws://node.example/{SECRET}"}}'])
def test_a_bad_setting_is_not_repeated(monkeypatch, nodes):
    monkeypatch.setenv("FOURTELL_PONZI_NODES", nodes)
    with pytest.raises(SetupError, match=r"(?i)nodes") as raised:
        load(PonziSettings)
    assert SECRET not in str(raised.value)
