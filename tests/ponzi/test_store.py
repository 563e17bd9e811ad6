import pytest
import sqlalchemy as sa

from fourtell.core import Caller, now_micros
from fourtell.decisions.log import decisions, load_decisions
from fourtell.errors import InvalidInput
from fourtell.ponzi.v1.ponzi_pb2 import GetFeaturesRequest, LabelRequest, Verdict
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.signal import PonziSignal
from fourtell_ponzi.store.repository import PonziStore
from fourtell_ponzi.store.retention import PonziRetention
from fourtell_ponzi.store.tables import code_texts, latest_decisions, profiles, sightings, sketch_bands
from harness.ponzi.support import DOUBLER, PIGGY_BANK, Scorer, minimal_proxy, solidity_trailer, substance
from tests.ponzi.anvil import word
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
    assert score(PIGGY_BANK, "staging").verdict == Verdict.VERDICT_NO_SIGN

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


def with_constant(code, old, new):
    assert old.to_bytes(3) in code
    return code.replace(old.to_bytes(3), new.to_bytes(3))


def test_an_analysts_verdict_reaches_near_copies_that_take_money(score, servicer, contracts):
    original = contracts["SignedPayouts"].runtime
    judged = score(original).code_hash
    label(
        servicer,
        {"code_hash": judged, "ponzi": True},
        {"code_hash": score(contracts["Dollar"].runtime).code_hash, "ponzi": True},
    )
    copy = score(with_constant(original, 0x615167, 0x615168))
    assert copy.code_hash != judged and copy.verdict == Verdict.VERDICT_PONZI
    assert (copy.evidence.analyst_verdict.given_on.id, copy.evidence.analyst_verdict.given_on.similarity) == (judged, 1)
    for other in (contracts["Vault"].runtime, without_metadata(contracts["Dollar"].runtime) + b"\x00"):
        assert score(other).verdict == Verdict.VERDICT_NO_SIGN

    label(servicer, {"code_hash": copy.code_hash, "ponzi": False})
    assert score(with_constant(original, 0x615167, 0x615168)).verdict == Verdict.VERDICT_NO_SIGN


def test_clearing_code_does_not_clear_a_copy_that_behaves_otherwise(score, servicer):
    pays_back = DOUBLER.replace(b"\x34\x60\x02", b"\x34\x60\x01")
    label(servicer, {"code_hash": score(pays_back).code_hash, "ponzi": False})
    reply = score(DOUBLER)
    assert reply.verdict == Verdict.VERDICT_PONZI and not reply.evidence.HasField("analyst_verdict")


def test_a_verdict_given_before_the_code_is_seen_reaches_its_copies(score, servicer, model, contracts):
    original = contracts["SignedPayouts"].runtime
    label(servicer, {"code_hash": Scorer(model)(original).code_hash, "ponzi": True})
    score(original)
    assert score(with_constant(original, 0x615167, 0x615168)).verdict == Verdict.VERDICT_PONZI


def test_code_is_stored_once_and_read_back_as_it_was_sent(model, database, anvil, contracts):
    score, text = (
        Scorer(model, PonziStore(database), nodes={"local": anvil.url}),
        contracts["Matrix"].runtime.hex().upper(),
    )
    address = anvil.deploy(contracts["Vault"])
    replies = [score(bytecode=text), score(bytecode=text), score(address=address), score(address=address)]
    assert len(stored(database, code_texts.c.digest)) == 2
    assert max(map(len, stored(database, decisions.c.request))) < 100
    assert contracts["Vault"].runtime.hex() not in str(stored(database, decisions.c.details))
    with database.reading() as connection:
        found = load_decisions(connection, PonziSignal(), [("default", reply.decision_id) for reply in replies])
    assert sorted(each.request.bytecode for each in found) == ["", "", text, text]
    assert all(contracts["Vault"].runtime.hex() in str(each.details) for each in found if each.request.address)


def test_prune_deletes_what_only_old_decisions_needed(model, database, servicer, anvil, contracts, monkeypatch):
    score, now, day = Scorer(model, PonziStore(database), nodes={"local": anvil.url}), now_micros(), 86_400 * 10**6
    beacon = anvil.deploy(contracts["Beacon"], anvil.deploy(contracts["Vault"]))
    proxy = anvil.deploy(contracts["BeaconProxy"], beacon)
    with monkeypatch.context() as past:
        past.setattr("fourtell_ponzi.store.repository.now_micros", lambda: now - 30 * day)
        used_again, judged, _ = (score(contracts[name].runtime) for name in ("Raffle", "Doubler", "Auction"))
        score.all({"address": proxy}, {"address": proxy}, {"address": anvil.deploy(contracts["Escrow"])})
    label(servicer, {"code_hash": judged.code_hash, "ponzi": True})
    score(contracts["Raffle"].runtime)

    assert PonziRetention(database).prune(now - 10 * day)
    kept = {used_again.code_hash, judged.code_hash}
    assert set(stored(database, profiles.c.code_hash)) == set(stored(database, latest_decisions.c.code_hash)) == kept
    assert set(stored(database, sketch_bands.c.code_hash)) == {judged.code_hash}
    assert (stored(database, sightings.c.address), len(stored(database, code_texts.c.digest))) == ([proxy], 1)
