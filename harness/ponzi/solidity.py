"""Builds the contracts in `contracts/` with the solc that `.ci/ponzi-tools` installs."""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
TOOLS = Path(os.environ.get("FOURTELL_TEST_EVM_TOOLS", Path.home() / ".cache/fourtell/evm-tools"), "node_modules")
SOLC = TOOLS / "solc"
BUILDS = {
    "plain": {},
    "optimised": {"optimizer": {"enabled": True}},
    "via-ir": {"optimizer": {"enabled": True}, "viaIR": True},
}


@dataclass(frozen=True)
class Compiled:
    file: str
    creation: bytes
    runtime: bytes
    listing: str


@cache
def compiled(build="optimised"):
    """Every contract in `contracts/`, by name."""
    return compile_sources({path.stem: path.read_text() for path in (HERE / "contracts").glob("*.sol")}, BUILDS[build])


def compile_sources(sources, settings):
    """Every contract in these sources, by name."""
    wanted = ["evm.bytecode.object", "evm.deployedBytecode.object", "evm.deployedBytecode.opcodes"]
    job = {
        "language": "Solidity",
        "sources": {name: {"content": source} for name, source in sources.items()},
        "settings": settings | {"outputSelection": {"*": {"*": wanted}}},
    }
    environment = os.environ | {"NODE_PATH": str(TOOLS)}
    output = json.loads(
        subprocess.check_output(["node", HERE / "compile.js"], input=json.dumps(job).encode(), env=environment)
    )
    errors = [error["formattedMessage"] for error in output.get("errors", ()) if error["severity"] == "error"]
    assert not errors, "\n".join(errors)
    return {
        name: Compiled(
            file,
            bytes.fromhex(contract["evm"]["bytecode"]["object"]),
            bytes.fromhex(contract["evm"]["deployedBytecode"]["object"]),
            contract["evm"]["deployedBytecode"]["opcodes"],
        )
        for file, contracts in output["contracts"].items()
        for name, contract in contracts.items()
    }
