"""Code cut into basic blocks for the interpreter. A block is decoded when it is first reached."""

from enum import IntEnum
from typing import Any, NamedTuple

from fourtell_ponzi.evm import opcodes
from fourtell_ponzi.evm.opcodes import BY_NAME, FAILURES, HALTS, JUMPDEST, decode, operand_width
from fourtell_ponzi.evm.operations import OPERATIONS, WORD

# What the interpreter's loop does itself. Everything else is an OTHER.
PUSH, DUP, SWAP, POP, BINARY, OTHER = range(6)
# A PUSH32 of zero, which is how a compiler leaves an immutable for the constructor to fill.
BLANK_IMMUTABLE = 0x100

_ISZERO, _NOT, _EQ, _XOR, _PC = (BY_NAME[name] for name in ("ISZERO", "NOT", "EQ", "XOR", "PC"))
_BLOCKS_AHEAD = 8


class Ending(IntEnum):
    NEXT = 0
    JUMP = 1
    BRANCH = 2
    HALT = 3


class BasicBlock(NamedTuple):
    instructions: list[tuple[int, Any]]
    ending: Ending
    # The last instruction's opcode, and the offset after it.
    last: int
    following: int


class Program:
    def __init__(self, code: bytes) -> None:
        self.code = code
        self.jump_targets = {offset for offset, opcode, _ in decode(code) if opcode == JUMPDEST}
        self.blocks: dict[int, BasicBlock] = {}
        self._failing: dict[int, bool] = {}

    def block_at(self, start: int) -> BasicBlock:
        if start not in self.blocks:
            self.blocks[start] = self._decoded(start)
        return self.blocks[start]

    def fails_at(self, offset: int) -> bool:
        """Whether the code from here reverts before its next branch."""
        if offset not in self._failing:
            last = self._straight_on(offset)[-1]
            self._failing[offset] = last.last in FAILURES or self._jumps_nowhere(last)
        return self._failing[offset]

    def returns_zero_at(self, offset: int) -> bool:
        """Whether the code here is no more than `return 0`."""
        block = self.block_at(offset)
        return block.ending == Ending.JUMP and len(block.instructions) <= 6 and (PUSH, 0) in block.instructions

    def _straight_on(self, offset: int) -> list[BasicBlock]:
        blocks = [self.block_at(offset)]
        while len(blocks) < _BLOCKS_AHEAD:
            block = blocks[-1]
            if block.ending == Ending.NEXT:
                blocks.append(self.block_at(block.following))
            elif (target := _fixed_target(block)) in self.jump_targets:
                blocks.append(self.block_at(target))
            else:
                break
        return blocks

    def _jumps_nowhere(self, block: BasicBlock) -> bool:
        """Early compilers threw an exception by jumping to an invalid target."""
        target = _fixed_target(block)
        return target >= 0 and target not in self.jump_targets

    def _decoded(self, start: int) -> BasicBlock:
        code, offset = self.code, start
        instructions: list[tuple[int, Any]] = []
        while offset < len(code):
            opcode, following = code[offset], offset + 1 + operand_width(code[offset])
            if opcode == JUMPDEST and offset > start:
                return BasicBlock(instructions, Ending.NEXT, opcode, offset)
            if opcode in HALTS:
                return BasicBlock(instructions, Ending.HALT, opcode, following)
            if opcode in (opcodes.JUMP, opcodes.JUMPI):
                return BasicBlock(
                    instructions, Ending.JUMP if opcode == opcodes.JUMP else Ending.BRANCH, opcode, following
                )
            instructions += _translated(offset, opcode, code[offset + 1 : following])
            offset = following
        return BasicBlock(instructions, Ending.HALT, BY_NAME["STOP"], offset)


def _fixed_target(block: BasicBlock) -> int:
    """Where a block's closing JUMP goes, or -1 if that depends on the stack."""
    if block.ending == Ending.JUMP and block.instructions and block.instructions[-1][0] == PUSH:
        return block.instructions[-1][1]
    return -1


def _translated(offset: int, opcode: int, operand: bytes) -> list[tuple[int, Any]]:
    if opcodes.PUSH0 <= opcode <= opcodes.PUSH32:
        value = int.from_bytes(operand.ljust(operand_width(opcode), b"\0"))
        return [(OTHER, (BLANK_IMMUTABLE, offset))] if opcode == opcodes.PUSH32 and not value else [(PUSH, value)]
    if opcodes.DUP1 <= opcode < opcodes.SWAP1:
        return [(DUP, opcodes.DUP1 - 1 - opcode)]
    if opcodes.SWAP1 <= opcode <= opcodes.SWAP16:
        return [(SWAP, opcodes.SWAP1 - 2 - opcode)]
    if opcode in OPERATIONS:
        return [(BINARY, (opcode, OPERATIONS[opcode]))]
    # As two-operand instructions, these need no cases of their own in the solver.
    if opcode == _ISZERO:
        return [(PUSH, 0), (BINARY, (_EQ, OPERATIONS[_EQ]))]
    if opcode == _NOT:
        return [(PUSH, WORD), (BINARY, (_XOR, OPERATIONS[_XOR]))]
    if opcode == _PC:
        return [(PUSH, offset)]
    if opcode == JUMPDEST:
        return []
    return [(POP, None)] if opcode == opcodes.POP else [(OTHER, (opcode, offset))]
