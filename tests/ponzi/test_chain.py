import json
import logging
import threading

import httpx
import pytest
import sqlalchemy as sa

from fourtell.decisions.log import decisions
from fourtell.errors import InvalidInput, SetupError, Unavailable
from fourtell.ponzi.v1.ponzi_pb2 import Verdict
from fourtell.settings import load
from fourtell_ponzi.chain.view import Recorded
from fourtell_ponzi.settings import PonziSettings
from fourtell_ponzi.store import PonziStore
from harness.processes import free_port
from tests.ponzi.support import DOUBLER, Scorer, minimal_proxy, serving, substance

SOMEWHERE, ELSEWHERE = "0x" + "a1" * 20, "0x" + "b2" * 20
SECRET = "key-0123456789"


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
        anvil.deploy(contracts["BeaconProxy"], ELSEWHERE): "which has no code",
        anvil.deploy(contracts["Diamond"]): "cannot be worked out",
        anvil.place(SOMEWHERE, minimal_proxy(SOMEWHERE)): "circle",
    }
    for address, reason in reasons.items():
        reply = score(address=address)
        assert reply.verdict == Verdict.VERDICT_CANNOT_ASSESS and not reply.HasField("ponzi_probability")
        assert reason in reply.not_assessed
    assert "send its address" in score(contracts["UpgradeableProxy"].runtime, chain="local").not_assessed
    assert "FOURTELL_PONZI_NODES" in Scorer(model)(address=SOMEWHERE).not_assessed
    assert isinstance(unknown := score(address=SOMEWHERE, chain="mars"), InvalidInput) and unknown.field == "chain"


def test_chain_state_is_used_and_recorded_but_not_cached(model, anvil, contracts, database):
    score = Scorer(model, PonziStore(database), nodes={"local": anvil.url})
    address = anvil.deploy(contracts["TabledQueue"])
    reply = score(address=address)
    assert (reply.verdict, reply.evidence.storage, reply.evidence.block_number) == (Verdict.VERDICT_PONZI, "chain", 1)

    blank_clone = score(address=anvil.place(SOMEWHERE, contracts["TabledQueue"].runtime))
    assert blank_clone.code_hash == reply.code_hash and not blank_clone.evidence.payments

    with database.reading() as connection:
        details = connection.scalar(sa.select(decisions.c.details).filter_by(decision_id=reply.decision_id))

    class Replay:
        def name_of(self, chain):
            return details["chain"]

        def find(self, chain):
            return Recorded(details["chain_reads"])

    assert substance(Scorer(model, chains=Replay())(address=address)) == substance(reply)


def test_a_node_that_takes_no_batches_is_asked_singly(model, anvil, contracts):
    def forward(body, _):
        if body.startswith(b"["):
            return 400, {"error": {"message": "no batches"}}
        return 200, httpx.post(anvil.url, json=json.loads(body), trust_env=False).content

    with serving(forward) as url:
        reply = Scorer(model, nodes={"local": url})(address=anvil.deploy(contracts["TabledQueue"]))
    assert reply.evidence.storage == "chain"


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
    with serving(lambda *_: (status, body)) as url:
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

    with serving(hang) as url:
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
