"""The instruction set up to the Osaka fork, and a decoder that takes any bytes."""

from collections.abc import Iterator
from functools import lru_cache

# From the first opcode of each run: NAME/values taken from the stack/values put on it.
_RUNS = {
    0x00: "STOP/0/0 ADD/2/1 MUL/2/1 SUB/2/1 DIV/2/1 SDIV/2/1 MOD/2/1 SMOD/2/1 ADDMOD/3/1 MULMOD/3/1 EXP/2/1 "
    "SIGNEXTEND/2/1",
    0x10: "LT/2/1 GT/2/1 SLT/2/1 SGT/2/1 EQ/2/1 ISZERO/1/1 AND/2/1 OR/2/1 XOR/2/1 NOT/1/1 BYTE/2/1 SHL/2/1 "
    "SHR/2/1 SAR/2/1 CLZ/1/1",
    0x20: "KECCAK256/2/1",
    0x30: "ADDRESS/0/1 BALANCE/1/1 ORIGIN/0/1 CALLER/0/1 CALLVALUE/0/1 CALLDATALOAD/1/1 CALLDATASIZE/0/1 "
    "CALLDATACOPY/3/0 CODESIZE/0/1 CODECOPY/3/0 GASPRICE/0/1 EXTCODESIZE/1/1 EXTCODECOPY/4/0 "
    "RETURNDATASIZE/0/1 RETURNDATACOPY/3/0 EXTCODEHASH/1/1",
    0x40: "BLOCKHASH/1/1 COINBASE/0/1 TIMESTAMP/0/1 NUMBER/0/1 PREVRANDAO/0/1 GASLIMIT/0/1 CHAINID/0/1 "
    "SELFBALANCE/0/1 BASEFEE/0/1 BLOBHASH/1/1 BLOBBASEFEE/0/1",
    0x50: "POP/1/0 MLOAD/1/1 MSTORE/2/0 MSTORE8/2/0 SLOAD/1/1 SSTORE/2/0 JUMP/1/0 JUMPI/2/0 PC/0/1 MSIZE/0/1 "
    "GAS/0/1 JUMPDEST/0/0 TLOAD/1/1 TSTORE/2/0 MCOPY/3/0",
    0x5F: " ".join(f"PUSH{width}/0/1" for width in range(33)),
    0x80: " ".join(f"DUP{depth}/{depth}/{depth + 1}" for depth in range(1, 17)),
    0x90: " ".join(f"SWAP{depth}/{depth + 1}/{depth + 1}" for depth in range(1, 17)),
    0xA0: " ".join(f"LOG{topics}/{topics + 2}/0" for topics in range(5)),
    0xF0: "CREATE/3/1 CALL/7/1 CALLCODE/7/1 RETURN/2/0 DELEGATECALL/6/1 CREATE2/4/1",
    0xFA: "STATICCALL/6/1",
    0xFD: "REVERT/2/0 INVALID/0/0 SELFDESTRUCT/1/0",
}
_TABLE = {opcode: entry.split("/") for first, run in _RUNS.items() for opcode, entry in enumerate(run.split(), first)}

NAMES = {opcode: name for opcode, (name, _, _) in _TABLE.items()}
STACK_EFFECT = {opcode: (int(taken), int(given)) for opcode, (_, taken, given) in _TABLE.items()}
BY_NAME = {name: opcode for opcode, name in NAMES.items()}


def named(names: str) -> frozenset[int]:
    return frozenset(BY_NAME[name] for name in names.split())


PUSH0, PUSH32, DUP1, SWAP1, SWAP16 = 0x5F, 0x7F, 0x80, 0x90, 0x9F
POP, JUMP, JUMPI, JUMPDEST, INVALID = 0x50, 0x56, 0x57, 0x5B, 0xFE
# A byte that is no instruction fails too.
FAILURES = named("REVERT INVALID") | (frozenset(range(256)) - NAMES.keys())
HALTS = FAILURES | named("STOP RETURN SELFDESTRUCT")


def operand_width(opcode: int) -> int:
    return opcode - PUSH0 if PUSH0 < opcode <= PUSH32 else 0


def scan(code: bytes) -> Iterator[tuple[int, int, int]]:
    """Each instruction's offset, opcode and operand. A cut-off operand ends in zeros, as the EVM reads it."""
    offset, size, padded = 0, len(code), code + bytes(32)
    while offset < size:
        opcode = code[offset]
        if PUSH0 < opcode <= PUSH32:
            end = offset + 1 + opcode - PUSH0
            yield offset, opcode, int.from_bytes(padded[offset + 1 : end])
            offset = end
        else:
            yield offset, opcode, 0
            offset += 1


@lru_cache(maxsize=1)
def decode(code: bytes) -> tuple[tuple[int, int, int], ...]:
    """Every instruction. The last result is cached, because each kind of feature begins with it."""
    return tuple(scan(code))


def opcodes_of(code: bytes) -> bytes:
    """The instructions without their operands."""
    return bytes([opcode for _, opcode, _ in decode(code)])
