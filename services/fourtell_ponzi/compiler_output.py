"""Reads the files that solc, Vyper, Hardhat, Truffle and Foundry write, as rows of contracts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from fourtell.errors import InvalidInput

# What `solc --bin` and `solc --bin-runtime` write: one contract's hex.
_HEX_SUFFIXES = (".bin", ".bin-runtime", ".hex")
# Creation code comes first, since its constructor shows the contract's settings.
_CODE_FIELDS = ("bytecode", "bin", "deployedBytecode", "bin-runtime", "bytecode_runtime")


def rows_in(path: Path) -> list[dict[str, str]] | None:
    """A `contract_name` and a `bytecode` for each contract that has code. None if this is no compiler's output."""
    if path.suffix.lower() in _HEX_SUFFIXES:
        contracts: Any = [(path.stem, {"bytecode": path.read_text("utf-8-sig")})]
    elif path.suffix.lower() == ".json":
        try:
            contracts = list(_contracts_in(orjson.loads(path.read_text("utf-8-sig")), path.stem))
        except (orjson.JSONDecodeError, UnicodeError):
            return None
    else:
        return None
    rows = [{"contract_name": name, "bytecode": code} for name, each in contracts if (code := _code_of(each))]
    if contracts and not rows:
        raise InvalidInput(f"{path} holds no bytecode: its contracts are interfaces or abstract, or none was asked for")
    return rows or None


def _contracts_in(document: Any, file_name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    match document:
        # The build info of Hardhat and Foundry.
        case {"output": {"contracts": dict()} as output}:
            yield from _contracts_in(output, file_name)
        case {"contracts": dict(listed)}:
            for name, entry in listed.items():
                if (
                    isinstance(entry, dict)
                    and ":" in name
                    and not all(isinstance(each, dict) for each in entry.values())
                ):
                    # `solc --combined-json` names each by its file and itself.
                    yield name, entry
                elif isinstance(entry, dict):
                    yield from ((f"{name}:{inner}", each) for inner, each in entry.items() if isinstance(each, dict))
        case {"abi": _} | {"deployedBytecode": _} | {"bytecode": {"object": _}}:
            yield str(document.get("contractName") or file_name), document


def _code_of(contract: dict[str, Any]) -> str:
    fields = contract["evm"] if isinstance(contract.get("evm"), dict) else contract
    for name in _CODE_FIELDS:
        code = fields.get(name)
        code = code.get("object") if isinstance(code, dict) else code
        if isinstance(code, str) and code.strip() not in ("", "0x"):
            return code.strip()
    return ""
