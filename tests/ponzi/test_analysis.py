import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourtell.ponzi.v1.ponzi_pb2 import Pattern, Verdict
from fourtell_ponzi.evm.opcodes import NAMES, opcodes_of
from fourtell_ponzi.evm.sandbox import Allowance
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.profile import Contract, facts_of, profile_of
from fourtell_ponzi.simulation.search import simulate
from tests.ponzi.hostile import HOSTILE
from tests.ponzi.solidity import HERE
from tests.ponzi.support import DOUBLER, PIGGY_BANK, Scorer, minimal_proxy, solidity_trailer, substance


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
    assert re.fullmatch(r"0x[0-9a-f]{40}", evidence.nearest_scheme.id)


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
    assert (without_arguments.code, without_arguments.state) == (without_metadata(contracts["Beacon"].runtime), None)


def test_the_constructors_storage_opens_what_guesses_cannot(score, contracts):
    assert score(contracts["TabledQueue"].runtime).evidence.pattern == Pattern.PATTERN_NO_DEPOSIT
    reply = score(contracts["TabledQueue"].creation)
    assert (reply.verdict, reply.evidence.storage) == (Verdict.VERDICT_PONZI, "constructor")


def test_a_listing_without_operands_is_scored_and_says_so(score):
    reply = score(opcodes=" ".join(NAMES[opcode] for opcode in opcodes_of(DOUBLER)))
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


def test_a_simulation_that_runs_out_of_gas_says_so():
    allowance = Allowance(100_000)
    assert simulate(DOUBLER, facts_of(DOUBLER), None, allowance).cut_short
    assert allowance.gas > -1_300_000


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
