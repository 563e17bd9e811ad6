"""Stored decisions and bundles outlive changes to the analysis."""

import hashlib
from dataclasses import replace

import pytest

from fourtell.decisions.log import load_decisions
from fourtell.errors import SetupError
from fourtell_ponzi import core, features, rescoring
from fourtell_ponzi.constants import FEATURES_VERSION
from fourtell_ponzi.features import FeatureVector, features_read_by
from fourtell_ponzi.profile import profile_of
from fourtell_ponzi.store import repository
from fourtell_ponzi.store.repository import PonziStore
from harness.ponzi.support import DOUBLER, PIGGY_BANK, Scorer, minimal_proxy
from tests.ponzi.anvil import word
from tests.support.store import context_of

NEW = "a_new_feature"


def answer_of(response):
    return response.verdict, pytest.approx(response.ponzi_probability, abs=1e-6), response.evidence


def rescored(database, model, responses):
    context = context_of("ponzi", database)
    with database.reading() as connection:
        keys = [("default", response.decision_id) for response in responses]
        stored = [load_decisions(connection, context.signal, [key])[0] for key in keys]
    return context.rescoring.rescorer(model)(stored)


@pytest.fixture
def change_the_analysis(monkeypatch):
    """A later release: it has one more feature, and its simulation finds nothing in anything."""

    def later_profile_of(contract):
        blind = profile_of(type(contract)(PIGGY_BANK))
        return replace(blind, behaviour=replace(blind.behaviour, features={NEW: 1.0} | blind.behaviour.features))

    def change():
        monkeypatch.setitem(features.COLUMNS, NEW, len(features.COLUMNS))
        for module in (core, rescoring):
            monkeypatch.setattr(module, "profile_of", later_profile_of)
        for module in (core, repository):
            monkeypatch.setattr(module, "FEATURES_VERSION", FEATURES_VERSION + 1)

    return change


def test_adding_a_feature_changes_no_stored_decision(model, database, anvil, contracts, change_the_analysis):
    score = Scorer(model, PonziStore(database), nodes={"local": anvil.url})
    proxy = anvil.deploy(contracts["UpgradeableProxy"], anvil.deploy(contracts["Vault"]))
    anvil.call(proxy, "upgradeTo(address)", word(anvil.deploy(contracts["Doubler"])))
    before = [
        score(DOUBLER),
        score(contracts["TabledQueue"].creation),
        score(address=anvil.deploy(contracts["TabledQueue"])),
        score(address=proxy),
        score(opcodes="PUSH1 POP"),
        score(minimal_proxy("0x" + "11" * 20)),
    ]
    change_the_analysis()
    assert answer_of(score(DOUBLER)) != answer_of(before[0])
    assert list(map(answer_of, rescored(database, model, before))) == list(map(answer_of, before))


def test_a_model_that_reads_a_newer_feature_gets_a_new_analysis(model, database, change_the_analysis, monkeypatch):
    score = Scorer(model, PonziStore(database))
    before = score(DOUBLER)
    change_the_analysis()
    monkeypatch.setitem(model.manifest.settings, "features", [*features_read_by(model.manifest)[:-1], NEW])
    (again,) = rescored(database, model, [before])
    assert again.ponzi_probability < before.ponzi_probability


def test_a_bundle_that_lists_no_features_reads_those_of_the_first_release(model):
    names = features_read_by(model.manifest.model_copy(update={"settings": {}}))
    assert hashlib.sha256(" ".join(names).encode()).hexdigest().startswith("e7529fbf08a6f84e")


def test_a_bundle_reads_its_features_in_its_own_order():
    profile = profile_of(core.Contract(DOUBLER))
    vector = FeatureVector(["pays_in_loop", "share_call", "word_0"]).of(profile.counts, profile.named_features())
    assert vector.tolist() == [1, pytest.approx(1 / len(core.Contract(DOUBLER).opcodes)), 0]


def test_a_bundle_that_reads_an_unknown_feature_is_refused(model):
    with pytest.raises(SetupError, match=NEW):
        features_read_by(model.manifest.model_copy(update={"settings": {"features": [NEW]}}))
