import pytest
import sqlalchemy as sa

from fourtell.core import Caller, now_micros
from fourtell.decisions.log import decisions
from fourtell.errors import InvalidInput
from fourtell.ponzi.v1.ponzi_pb2 import GetFeaturesRequest, LabelRequest, Verdict
from fourtell_ponzi.store import PonziStore, profiles
from tests.ponzi.anvil import word
from tests.ponzi.support import DOUBLER, PIGGY_BANK, Scorer, minimal_proxy, solidity_trailer, substance
from tests.support.store import servicer_of


@pytest.fixture
def score(model, database):
    return Scorer(model, PonziStore(database))


@pytest.fixture
def servicer(model, database):
    return servicer_of(database, model)


def label(servicer, *items):
    return servicer.Label(LabelRequest(items=items), Caller(key_name="compliance")).results


def features(servicer, micros=None, namespace="default", **contract):
    request = GetFeaturesRequest(**contract)
    if micros:
        request.known_time.FromMicroseconds(micros)
    return servicer.GetFeatures(request, Caller(namespace))


def stored(database, column):
    with database.reading() as connection:
        return list(connection.scalars(sa.select(column)))


def test_known_code_is_not_analysed_again(score, monkeypatch):
    requests = [
        {"bytecode": DOUBLER.hex()},
        {"bytecode": minimal_proxy("0x" + "11" * 20).hex()},
        {"opcodes": "PUSH1 POP"},
    ]
    first = score.all(*requests)
    monkeypatch.delattr("fourtell_ponzi.core.profile_of")
    assert list(map(substance, score.all(*requests))) == list(map(substance, first))


def test_the_cache_is_keyed_by_operands_namespace_and_version(score, database, monkeypatch):
    score(DOUBLER)
    score(DOUBLER + solidity_trailer(bytes(32)))
    assert len(stored(database, profiles.c.code_hash)) == 1
    score(DOUBLER.replace(b"\x34\x60\x02", b"\x34\x60\x03"))
    score(DOUBLER, namespace="staging")
    assert len(stored(database, profiles.c.code_hash)) == 3
    with database.writing() as connection:
        connection.execute(profiles.update().values(features_version=0, profile={}))
    assert score(DOUBLER).verdict == Verdict.VERDICT_PONZI


@pytest.mark.parametrize("bytecode", ["0x6", "4111 1111 1111 1111"])
def test_bad_input_stores_nothing(score, database, bytecode):
    assert isinstance(score(bytecode=bytecode), InvalidInput)
    assert stored(database, decisions.c.decision_id) == stored(database, profiles.c.code_hash) == []


def test_an_analysts_verdict_decides_for_exact_clones_in_its_namespace(score, servicer):
    before = score(PIGGY_BANK)
    verdict = {"code_hash": before.code_hash, "ponzi": True, "note": "promised returns"}
    added, bad, repeated = label(servicer, verdict, {"code_hash": "abc", "ponzi": True}, verdict)
    assert (added.added, bad.error.field, repeated.added) == (True, "code_hash", False)

    clone = score(PIGGY_BANK + solidity_trailer(bytes(32)))
    assert (clone.verdict, clone.ponzi_probability) == (Verdict.VERDICT_PONZI, before.ponzi_probability)
    assert (clone.evidence.analyst_verdict.note, clone.evidence.analyst_verdict.key_name) == (
        "promised returns",
        "compliance",
    )
    assert score(PIGGY_BANK + b"\x00").verdict == score(PIGGY_BANK, "staging").verdict == Verdict.VERDICT_NO_SIGN

    label(servicer, verdict | {"ponzi": False})
    assert score(PIGGY_BANK).verdict == Verdict.VERDICT_NO_SIGN


def test_a_read_as_of_a_time_sees_only_what_was_known(score, servicer):
    unseen = now_micros() - 1
    code_hash = score(DOUBLER).code_hash
    seen = now_micros()
    label(servicer, {"code_hash": code_hash, "ponzi": True})
    accused = now_micros()
    label(servicer, {"code_hash": code_hash, "ponzi": False})

    then = {time: features(servicer, time, code_hash=code_hash) for time in (unseen, seen, accused, None)}
    assert not then[unseen].features and not then[unseen].HasField("features_time")
    assert then[seen].features["early_investors_gain"] == then[seen].features["pays_in_loop"] == 1
    assert not then[seen].HasField("analyst_verdict")
    assert then[accused].analyst_verdict.ponzi
    assert then[None].HasField("analyst_verdict") and not then[None].analyst_verdict.ponzi
    assert not features(servicer, namespace="staging", code_hash=code_hash).features


def test_an_address_stands_for_the_code_that_it_ran_then(model, database, servicer, anvil, contracts):
    score = Scorer(model, PonziStore(database), nodes={"local": anvil.url})
    proxy = anvil.deploy(contracts["UpgradeableProxy"], anvil.deploy(contracts["Vault"]))
    honest, before_upgrade = score(address=proxy), now_micros()
    anvil.call(proxy, "upgradeTo(address)", word(anvil.deploy(contracts["Doubler"])))
    upgraded = score(address=proxy)
    assert (honest.verdict, upgraded.verdict) == (Verdict.VERDICT_NO_SIGN, Verdict.VERDICT_PONZI)
    assert features(servicer, before_upgrade, address=proxy, chain="local").code_hash == honest.code_hash
    assert features(servicer, address=proxy.upper(), chain="local").code_hash == upgraded.code_hash
    assert not features(servicer, address=proxy, chain="other").HasField("code_hash")
