"""The columns of a file of contracts."""

from collections.abc import Iterator

from fourtell.errors import InvalidInput
from fourtell.offline.tables.cells import YES_OR_NO
from fourtell.offline.tables.table import Table
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest
from fourtell_ponzi.contract import Contract, contract_in

ALIASES = {
    "bytecode": ("runtime_bytecode", "deployed_bytecode", "creation_bytecode", "code"),
    "opcodes": ("opcode",),
    "address": ("contract_address",),
    "chain": (),
    "contract_name": (),
    "label": ("ponzi", "is_ponzi"),
    "family": (),
    "creator": ("deployer",),
    "fold": (),
    "synthetic": (),
    "split": (),
}
LABEL_WORDS = YES_OR_NO | {"ponzi": 1, "non-ponzi": 0, "not ponzi": 0, "other": 0, "benign": 0}
_FORMS = ("bytecode", "opcodes", "address")


def requests_in(table: Table) -> Iterator[ScoreRequest]:
    """A row with several forms is taken in the first that it has, since code needs no node."""
    if not any(form in table for form in _FORMS):
        table.require("bytecode")
    rows = zip(table.text("chain"), *map(table.text, _FORMS), strict=True)
    return (
        ScoreRequest(chain=chain, **dict([pair for pair in zip(_FORMS, cells, strict=True) if pair[1]][:1]))
        for chain, *cells in rows
    )


def contracts_in(table: Table) -> list[Contract | None]:
    """The contracts of a training file. A row without readable code is noted in the table's problems."""
    if "opcodes" not in table:
        table.require("bytecode")
    contracts: list[Contract | None] = []
    for row, request in enumerate(requests_in(table)):
        try:
            contracts.append(contract_in(request))
        except InvalidInput as error:
            table.problems.setdefault(row, error)
            contracts.append(None)
        if not (contract := contracts[-1]) or not contract.code:
            table.problems.setdefault(row, InvalidInput("is empty", field="bytecode"))
    return contracts
