"""Contracts and their deployers in the feature store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.feature_store.applying import apply_declarations
from fourtell.feature_store.declarations import Declaration
from fourtell.feature_store.entity_features import one_entity
from fourtell.feature_store.features import DAY
from fourtell.feature_store.store import FeatureStore
from fourtell.ponzi.v1.ponzi_pb2 import Deployer
from fourtell_ponzi.store.contract_features import CONTRACTS
from fourtell_ponzi.store.repository import PonziStore
from fourtell_ponzi.store.retention import PonziRetention
from harness.ponzi.support import DOUBLER, PIGGY_BANK, Scorer

FIRST, SECOND, THIRD, DEPLOYER = (f"0x{digits * 20}" for digits in ("a1", "b2", "c3", "de"))


@pytest.fixture
def score(model, database, anvil):
    """Puts code at an address, and scores that."""
    scorer = Scorer(model, PonziStore(database), nodes={"local": anvil.url, "other": anvil.url})
    return lambda address, code, **request: scorer(address=anvil.place(address, code), **request)


@pytest.fixture
def read(database):
    def features(kind, written, known_time=None, namespace="default"):
        with database.reading() as connection:
            now = now_micros()
            return one_entity(connection, FeatureStore(CONTRACTS), namespace, kind, written, now, known_time or now)

    return features


def record(reply):
    return reply.evidence.deployer.other_contracts, reply.evidence.deployer.flagged_contracts


def test_the_evidence_gives_the_deployers_other_contracts_on_any_chain(score, model, database):
    assert score(FIRST, DOUBLER, deployer=DEPLOYER.upper()).evidence.deployer == Deployer(address=DEPLOYER)
    assert score(FIRST, DOUBLER).evidence.deployer == Deployer(address=DEPLOYER)
    second = score(SECOND, PIGGY_BANK, deployer=DEPLOYER, chain="other")
    assert record(second) == (1, 1) and 0 < second.evidence.deployer.days_since_first < 1

    again = score(FIRST, DOUBLER, deployer=THIRD)
    assert (again.evidence.deployer.address, record(again)) == (DEPLOYER, (1, 0))
    assert again.evidence.deployer.HasField("days_since_first")
    assert not score(THIRD, DOUBLER).evidence.HasField("deployer")
    assert record(score(THIRD, DOUBLER, deployer=DEPLOYER, namespace="staging")) == (0, 0)

    without_a_node = Scorer(model, PonziStore(database))
    assert [record(without_a_node(DOUBLER, deployer=DEPLOYER)) for _ in range(2)] == [(2, 1)] * 2


def test_an_upgrade_to_honest_code_does_not_clear_the_deployer(score, read):
    score(FIRST, PIGGY_BANK, deployer=DEPLOYER)
    before_upgrade = now_micros()
    scheme = score(FIRST, DOUBLER)
    score(FIRST, PIGGY_BANK)
    score(SECOND, DOUBLER)

    contract, deployer = read("contract", f"Local:{FIRST}"), read("deployer", DEPLOYER)
    assert (contract["contract_codes"], contract["contract_flagged_codes"]) == (2, 1)
    assert (deployer["deployer_contracts"], deployer["deployer_flagged_contracts"]) == (1, 1)
    assert read("code", scheme.code_hash)["code_contracts"] == 2
    assert read("deployer", DEPLOYER, before_upgrade)["deployer_flagged_contracts"] == 0
    assert read("contract", f"local:{FIRST}", before_upgrade)["contract_codes"] == 1


def test_a_deployer_who_is_named_later_counts_from_then(score, read):
    score(FIRST, DOUBLER)
    unknown = now_micros()
    score(FIRST, PIGGY_BANK, deployer=DEPLOYER)
    assert read("deployer", DEPLOYER, unknown)["deployer_contracts"] == 0
    assert read("deployer", DEPLOYER)["deployer_flagged_contracts"] == 1


def test_replicas_that_score_the_same_contracts_at_once_count_each_once(model, database, anvil, read):
    requests = [{"address": anvil.place(each, DOUBLER), "deployer": DEPLOYER} for each in (FIRST, SECOND, THIRD)]

    def replica(order):
        return Scorer(model, PonziStore(database), nodes={"local": anvil.url}).all(*requests[::order], requests[0])

    with ThreadPoolExecutor(4) as pool:
        assert all(reply.code_hash for replies in pool.map(replica, (1, -1, 1, -1)) for reply in replies)
    features = read("deployer", DEPLOYER)
    assert features["deployer_contracts"] == features["deployer_flagged_contracts"] == 3


def test_a_user_declares_a_feature_of_deployers(score, read, database):
    score(FIRST, DOUBLER, deployer=DEPLOYER)
    score(SECOND, DOUBLER, deployer=DEPLOYER, chain="other")
    declared = Declaration(name="deployer_chains", entity="deployer", aggregate="distinct", of="chain")
    apply_declarations(database, CONTRACTS, [declared])
    assert read("deployer", DEPLOYER)["deployer_chains"] == 2


@pytest.mark.parametrize(("kind", "written"), [("contract", FIRST), ("deployer", DEPLOYER[:-1]), ("code", FIRST)])
def test_a_malformed_id_is_refused_and_not_given_a_clean_record(read, kind, written):
    with pytest.raises(InvalidInput, match=f"a {kind} is named by"):
        read(kind, written)


def test_a_deployers_record_is_pruned_a_year_after_its_decisions(score, read, database):
    score(FIRST, DOUBLER, deployer=DEPLOYER)
    for days, contracts in ((364, 1), (366, 0)):
        PonziRetention(database).prune(now_micros() + days * DAY)
        assert read("deployer", DEPLOYER)["deployer_contracts"] == contracts
