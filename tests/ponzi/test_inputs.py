"""Code in the forms that compilers and tools give it."""

import json
from pathlib import Path

import pytest

from fourtell.errors import InvalidInput
from fourtell.ponzi.v1.ponzi_pb2 import Verdict
from fourtell_ponzi.compiler_output import rows_in
from harness.ponzi.support import DOUBLER, PIGGY_BANK, Scorer
from tests.support.commands import scored

CASES = Path(__file__).with_name("cases")
SCHEME, HONEST = DOUBLER.hex(), PIGGY_BANK.hex()
STANDARD_JSON = {
    "contracts": {
        "a.sol": {
            "Doubler": {"evm": {"bytecode": {"object": SCHEME}}},
            "Interface": {"evm": {"bytecode": {"object": ""}}},
        },
        "b.sol": {"Bank": {"abi": [], "evm": {"deployedBytecode": {"object": HONEST}}}},
    }
}
BOTH = [("a.sol:Doubler", "VERDICT_PONZI"), ("b.sol:Bank", "VERDICT_NO_SIGN")]


@pytest.mark.parametrize(
    "name", ["hardhat-artifact.json", "unlinked-library.csv", "vyper-blueprint.csv", "missed.jsonl"]
)
def test_every_scheme_in_a_case_is_flagged(name):
    assert {row["verdict"] for row in scored("ponzi", CASES / name)} == {"VERDICT_PONZI"}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("output.json", STANDARD_JSON, BOTH),
        ("build-info.json", {"input": {}, "output": STANDARD_JSON}, BOTH),
        (
            "combined.json",
            {"contracts": {"a.sol:Doubler": {"bin": SCHEME}, "b.sol:Bank": {"bin-runtime": HONEST}}},
            BOTH,
        ),
        ("Doubler.json", {"abi": [], "bytecode": {"object": f"0x{SCHEME}"}}, [("Doubler", "VERDICT_PONZI")]),
        ("Doubler.bin", SCHEME + "\n", [("Doubler", "VERDICT_PONZI")]),
    ],
)
def test_a_compilers_output_is_scored_by_contract(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    assert [(row["contract_name"], row["verdict"]) for row in scored("ponzi", tmp_path / name)] == expected


def test_an_interfaces_artifact_is_refused_with_the_reason(tmp_path):
    (tmp_path / "I.json").write_text(json.dumps({"abi": [], "bytecode": "0x", "deployedBytecode": "0x"}))
    with pytest.raises(InvalidInput, match="interfaces or abstract"):
        rows_in(tmp_path / "I.json")


def test_a_deposit_that_an_unknown_library_handles_is_inconclusive(model):
    # Records the deposit, and delegates to the library.
    reply = Scorer(model)(bytecode="3433555f5f5f5f73__$" + "ab" * 17 + "$__5af400")
    assert reply.verdict == Verdict.VERDICT_INCONCLUSIVE and "library" in reply.inconclusive
