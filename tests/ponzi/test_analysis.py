import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourtell.ponzi.v1.ponzi_pb2 import Pattern, Terms, Verdict
from fourtell_ponzi.contract import Contract
from fourtell_ponzi.evm.opcodes import NAMES, opcodes_of
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.profile import facts_of, profile_of
from fourtell_ponzi.simulation.behaviour import simulate
from fourtell_ponzi.simulation.execution import StepBudget
from harness.ponzi.hostile import HOSTILE
from harness.ponzi.solidity import HERE
from harness.ponzi.support import DOUBLER, PIGGY_BANK, Scorer, minimal_proxy, solidity_trailer, substance
from tests.ponzi.anvil import word


def declared_in(kind):
    sources = "".join(path.read_text() for path in sorted((HERE / "contracts").glob(f"*{kind}.sol")))
    return re.findall(r"^contract (\w+)", sources, re.M)


def deployed(contract):
    return Contract.given(contract.creation).code


@pytest.fixture(scope="module")
def score(model):
    return Scorer(model)


@pytest.mark.parametrize("name", declared_in("schemes"))
def test_a_newly_compiled_scheme_is_caught_from_its_runtime_code(score, contracts, name):
    reply = score(deployed(contracts[name]))
    assert (reply.verdict, reply.evidence.pattern) == (Verdict.VERDICT_PONZI, Pattern.PATTERN_PONZI)


@pytest.mark.parametrize("name", declared_in("lookalikes"))
def test_a_lookalike_is_not(score, contracts, name):
    for code in (deployed(contracts[name]), contracts[name].creation):
        assert score(code).verdict == Verdict.VERDICT_NO_SIGN


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("Auction", "REFUND"),
        ("Vesting", "REFUND"),
        ("Raffle", "LOTTERY"),
        ("Escrow", "DIRECTED"),
        ("Splitter", "NO_PAYOUT"),
    ],
)
def test_the_simulation_says_what_a_lookalike_is(score, contracts, name, pattern):
    assert Pattern.Name(score(deployed(contracts[name])).evidence.pattern) == f"PATTERN_{pattern}"


def test_a_vyper_scheme_is_caught_and_explained(score):
    reply = score(Contract.given(bytes.fromhex((HERE / "contracts/queue.hex").read_text()[2:])).code)
    assert reply.verdict == Verdict.VERDICT_PONZI
    assert {"PAYS_STORED_CALLER", "PAYS_IN_LOOP"} <= {finding.code for finding in reply.evidence.findings}


def test_evidence_shows_who_paid_whom_and_where_in_the_code(score):
    evidence = score(DOUBLER).evidence
    assert [(payment.step, payment.payer, payment.payee, payment.amount) for payment in evidence.payments[:3]] == [
        (1, "investor 1", "contract", 1),
        (2, "investor 2", "contract", 1),
        (2, "contract", "investor 1", 2),
    ]
    found = {finding.code: [NAMES[DOUBLER[offset]] for offset in finding.offsets] for finding in evidence.findings}
    assert found["SAVES_CALLER"] == ["SSTORE"]
    assert found["PAYS_STORED_CALLER"] == found["PAYS_IN_LOOP"] == found["AMOUNT_FROM_DEPOSITS"] == ["CALL"]
    assert not evidence.HasField("nearest_scheme")


def test_a_known_scheme_is_its_own_nearest(score, data):
    import polars as pl

    row = pl.read_parquet(data / "ponzi/contracts.parquet").filter(label=1).row(0, named=True)
    assert score(bytecode=row["bytecode"]).evidence.nearest_scheme.similarity == 1


@settings(max_examples=15)
@given(st.binary(min_size=32, max_size=32))
def test_the_trailer_changes_nothing(score, digest):
    assert substance(score(DOUBLER + solidity_trailer(digest))) == substance(score(DOUBLER))


def test_creation_code_has_its_runtime_codes_features(contracts):
    for name in ("Doubler", "RateQueue", "Auction", "UpgradeableProxy"):
        created, running = Contract.given(contracts[name].creation), Contract.given(contracts[name].runtime)
        assert created.from_creation_code and not running.from_creation_code
        assert created.hash == running.hash
        assert profile_of(created).named_features() == profile_of(running).named_features()


def test_a_constructor_that_fails_still_yields_its_code(contracts):
    without_arguments = Contract.given(contracts["Beacon"].creation)
    assert (without_arguments.code, without_arguments.storage) == (without_metadata(contracts["Beacon"].runtime), None)


def test_a_price_that_only_the_constructor_knew_is_assumed(score, contracts):
    reply = score(contracts["TabledQueue"].runtime)
    assert (reply.verdict, reply.evidence.storage) == (Verdict.VERDICT_PONZI, "seeded")


def test_the_terms_come_from_real_storage_and_never_from_a_guess(score, contracts):
    guessed = score(contracts["StoredTerms"].runtime)
    assert guessed.verdict == Verdict.VERDICT_PONZI and "was guessed" in guessed.evidence.summary
    assert guessed.evidence.terms == Terms(asset="token", decimals=6, referral_levels=3)

    token = "0x" + "d0" * 20
    real = score(contracts["StoredTerms"].creation + word(token) + word(25)).evidence
    assert real.storage == "constructor"
    assert real.terms == Terms(
        asset="token", decimals=6, token=token, daily_return=0.025, referral_levels=3, owner_fee=0.08
    )
    assert (real.payments[0].signature, real.payments[0].amount) == ("invest(address,uint256)", 1000)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("SignedPayouts", "could not be made to pay"),
        ("PaysAsTold", "could not be made to pay"),
        ("Sponsored", "names another account"),
        ("Frontage", "calls another contract"),
    ],
)
def test_money_whose_way_out_was_not_seen_is_inconclusive(score, contracts, name, reason):
    reply = score(contracts[name].runtime)
    assert reply.verdict == Verdict.VERDICT_INCONCLUSIVE and 0 < reply.ponzi_probability < 0.2
    assert reason in reply.inconclusive


def test_a_flagged_queue_is_not_inconclusive_and_has_no_referral_levels(score):
    reply = score(DOUBLER)
    assert not reply.HasField("inconclusive") and not reply.evidence.terms.HasField("referral_levels")


@pytest.mark.parametrize("form", ["runtime", "creation"])
@pytest.mark.parametrize("share", [0.3, 0.6, 0.8])
def test_code_that_is_cut_off_is_never_no_sign(score, contracts, form, share):
    code = getattr(contracts["Crowdfund"], form)
    reply = score(code[: int(len(code) * share)])
    assert reply.verdict == Verdict.VERDICT_PONZI or "cut off" in reply.inconclusive


def test_trons_check_for_its_own_tokens_stops_nothing(score):
    # Its compiler puts this before each function: revert if a TRC-10 token was sent.
    check, body = bytes.fromhex("d3801561000a575f80fd5b50"), bytes.fromhex("3433555f5f5f5f34335af100")
    assert score(check + body).evidence.summary == score(b"\x5f" + check[1:] + body).evidence.summary
    assert score(check + body).verdict != Verdict.VERDICT_CANNOT_ASSESS


def test_a_listing_without_operands_is_scored_and_says_so(score):
    reply = score(opcodes=" ".join(NAMES[opcode] for opcode in opcodes_of(DOUBLER)))
    assert reply.verdict != Verdict.VERDICT_NO_SIGN
    assert 0 < reply.ponzi_probability < 1 and "only its opcodes" in reply.evidence.summary
    assert reply.code_hash != score(DOUBLER).code_hash


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (b"", "no code"),
        (solidity_trailer(bytes(32)), "no code"),
        (bytes.fromhex("deadbeef"), "not EVM code"),
        (minimal_proxy("0x" + "11" * 20), "proxy that leads to 0x1111"),
        (bytes.fromhex("ef0100" + "22" * 20), "proxy that leads to 0x2222"),
    ],
)
def test_what_cannot_be_judged_has_no_probability(score, code, reason):
    reply = score(code)
    assert reply.verdict == Verdict.VERDICT_CANNOT_ASSESS and not reply.HasField("ponzi_probability")
    assert reason in reply.not_assessed


def test_a_score_does_not_depend_on_its_batch(score):
    good, bad, other = score.all({"bytecode": DOUBLER.hex()}, {"bytecode": "0x6"}, {"bytecode": PIGGY_BANK.hex()})
    assert bad.field == "bytecode"
    assert good.ponzi_probability == pytest.approx(score(DOUBLER).ponzi_probability, abs=1e-6)
    assert other.verdict == Verdict.VERDICT_NO_SIGN


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_code_gets_the_same_answer_twice(score, name):
    first = score(HOSTILE[name])
    assert first.verdict and substance(first) == substance(score(HOSTILE[name]))


def test_a_simulation_that_runs_out_of_steps_says_so():
    assert "ran out of steps" in simulate([DOUBLER], facts_of([DOUBLER]), None, StepBudget(500, 0)).summary


@settings(max_examples=150)
@given(st.data())
def test_damaged_contracts_are_answered(score, contracts, data):
    contract = contracts[data.draw(st.sampled_from(["Doubler", "Pyramid", "Raffle", "BeaconProxy"]))]
    code = bytearray(data.draw(st.sampled_from([contract.runtime, contract.creation])))
    for place, value in data.draw(st.lists(st.tuples(st.integers(0, len(code) - 1), st.integers(0, 255)), max_size=6)):
        code[place] = value
    reply = score(bytes(code))
    assert reply.HasField("ponzi_probability") != reply.HasField("not_assessed")


@settings(max_examples=300)
@given(st.binary(max_size=80))
def test_any_bytes_are_answered(score, body):
    # A full stack and a landing let random instructions get somewhere.
    reply = score(bytes.fromhex("5b" + "343360015f" * 5) + body)
    assert reply.HasField("ponzi_probability") != reply.HasField("not_assessed")
