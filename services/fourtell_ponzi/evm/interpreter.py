"""An EVM interpreter that traces values.

It runs one contract. Storage, balances and every other account belong to an `Environment`. Work is counted in
steps, not gas, so the same code always gets as far on any machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.evm.memory import CallData, ExecutionFailed, LinearMemory
from fourtell_ponzi.evm.opcodes import BY_NAME, FAILURES, STACK_EFFECT, named
from fourtell_ponzi.evm.program import BINARY, BLANK_IMMUTABLE, DUP, POP, PUSH, SWAP, Ending, Program
from fourtell_ponzi.evm.traced import CHANCE, SOLVABLE, TIME, Traced, derived, taint_of, tainted

_MAX_STACK = 1024
_GAS_A_STEP = 60
_EXP = BY_NAME["EXP"]
# Operations whose operands show what an unknown is for.
_NOTED_OPERATIONS = named("ADD SUB MUL DIV MOD EXP LT GT")
# What an instruction outside the main loop costs, in steps. Hashing and calling cost more again.
_OTHER_STEPS, _HASH_STEPS, _CALL_STEPS = 4, 60, 150


class Environment(Protocol):
    """The world outside the running code."""

    address: int

    def load(self, slot: int) -> int: ...

    def store(self, slot: int, value: int) -> None: ...

    def immutable(self, offset: int) -> int: ...

    def hashed(self, digest: int, words: list[int]) -> int:
        """The digest of these words, with whatever taint the environment wants it to carry."""

    def block_value(self, opcode: int) -> int:
        """The time, the block's number, or a source of chance."""

    def balance(self, account: int) -> int: ...

    def code_size(self, account: int) -> int: ...

    def call(self, target: int, value: int, data: CallData) -> CallData | None:
        """The other account's answer, or None if the call fails."""

    def delegate(self, target: int, data: CallData) -> CallData | None: ...

    def create(self, value: int) -> int: ...


class Branch(NamedTuple):
    """A conditional jump whose condition depends on an unknown."""

    condition: Traced
    taken: int
    not_taken: int


@dataclass
class ExecutedPath:
    """What one transaction's execution showed."""

    steps_left: int
    branches: list[Branch] = field(default_factory=list)
    # Arithmetic on unknowns, in order.
    operations: list[Traced] = field(default_factory=list)
    # The taints of all conditions.
    conditions: int = 0
    # A hash of the blocks that ran, which tells one path from another.
    digest: int = 0


class CallFrame:
    """One call of the contract's code."""

    def __init__(
        self, program: Program, environment: Environment, path: ExecutedPath, caller: int, value: int, data: CallData
    ) -> None:
        self._program = program
        self._environment = environment
        self._path = path
        self._caller = caller
        self._value = value
        self._data = data
        self._memory = LinearMemory()
        self._returned = CallData()
        self._transient: dict[int, int] = {}

    def run(self) -> CallData | None:
        """The output, or None if the call reverted, failed or ran out of steps."""
        try:
            return self._run()
        # An IndexError is a stack that ran out.
        except (ExecutionFailed, IndexError):
            return None

    def _run(self) -> CallData | None:
        """One long loop, since a function call for each instruction would double the time."""
        program, path = self._program, self._path
        blocks, jump_targets, operations = program.blocks, program.jump_targets, path.operations
        stack: list[int] = []
        push, pop, offset = stack.append, stack.pop, 0
        while True:
            instructions, ending, last, following = blocks.get(offset) or program.block_at(offset)
            path.steps_left -= len(instructions) + 2
            if path.steps_left < 0 or len(stack) > _MAX_STACK:
                return None
            for kind, operand in instructions:
                if kind == PUSH:
                    push(operand)
                elif kind == DUP:
                    push(stack[operand])
                elif kind == SWAP:
                    stack[-1], stack[operand] = stack[operand], stack[-1]
                elif kind == BINARY:
                    opcode, operation = operand
                    left, right = pop(), stack[-1]
                    if opcode == _EXP:
                        self._charge(right.bit_length() * 4)
                    if type(left) is Traced or type(right) is Traced:
                        stack[-1] = term = derived(operation(left, right), opcode, left, right)
                        path.steps_left -= _OTHER_STEPS
                        if term.operands and opcode in _NOTED_OPERATIONS:
                            operations.append(term)
                    else:
                        stack[-1] = operation(left, right)
                elif kind == POP:
                    pop()
                else:
                    self._other(stack, *operand)
            if ending is Ending.JUMP:
                offset = pop()
            elif ending is Ending.BRANCH:
                target, condition = pop(), pop()
                offset, other = (target, following) if condition else (following, target)
                path.digest = (path.digest * 31 + offset) & 0xFFFFFFFFFFF
                if type(condition) is Traced:
                    path.conditions |= condition.taint
                    if condition.taint & SOLVABLE:
                        path.branches.append(Branch(condition, offset, other))
                if not condition:
                    continue
            elif ending is Ending.NEXT:
                offset = following
            else:
                return self._halt(last, stack)
            if offset not in jump_targets:
                return None

    def _halt(self, opcode: int, stack: list[int]) -> CallData | None:
        if opcode == BY_NAME["RETURN"]:
            return self._data_at(stack.pop(), stack.pop(), 0)
        if opcode == BY_NAME["SELFDESTRUCT"]:
            self._environment.call(stack.pop(), self._environment.balance(self._environment.address), CallData())
        return None if opcode in FAILURES else CallData()

    def _other(self, stack: list[int], opcode: int, offset: int) -> None:
        self._path.steps_left -= _OTHER_STEPS
        if opcode == BLANK_IMMUTABLE:
            stack.append(self._environment.immutable(offset))
            return
        taken, given = STACK_EFFECT[opcode]
        operands = [stack.pop() for _ in range(taken)]
        result = _HANDLERS[opcode](self, *operands) if opcode in _HANDLERS else self._environment.block_value(opcode)
        if given:
            stack.append(result)

    def _charge(self, steps: int) -> None:
        self._path.steps_left -= steps
        if self._path.steps_left < 0:
            raise ExecutionFailed

    def _read(self, offset: int, size: int) -> bytes:
        self._charge(size >> 5)
        return self._memory.read(offset, size)

    def _data_at(self, offset: int, size: int, first_word: int) -> CallData:
        self._charge(size >> 5)
        return self._memory.data(offset, size, first_word)

    def _copy(self, source: CallData, offset: int, start: int, size: int) -> None:
        self._charge(size >> 5)
        self._memory.copy(offset, source, start, size)

    def _copy_returned(self, offset: int, start: int, size: int) -> None:
        if start + size > len(self._returned.raw):
            raise ExecutionFailed
        self._copy(self._returned, offset, start, size)

    def _hash(self, offset: int, size: int) -> int:
        self._charge(_HASH_STEPS + (size >> 3))
        digest = int.from_bytes(keccak256(self._memory.read(offset, size)))
        words = [self._memory.load(start) for start in range(offset, offset + min(size, 256) - 31, 32)]
        if size in (32, 64):
            return self._environment.hashed(digest, words)
        # The hash of the time, with or without other things, is how contracts draw lots.
        return tainted(digest, CHANCE if any(taint_of(word) & (TIME | CHANCE) for word in words) else 0)

    def _modular(self, result: int, *operands: int) -> int:
        return tainted(result, taint_of(operands[0]) | taint_of(operands[1]))

    def _call(self, target: int, value: int | None, start: int, size: int, output: int, output_size: int) -> int:
        """`value` is None for a delegated call."""
        self._charge(_CALL_STEPS)
        data = self._data_at(start, size, 4)
        answer = (
            self._environment.delegate(target, data) if value is None else self._environment.call(target, value, data)
        )
        self._returned = answer or CallData()
        self._copy(self._returned, output, 0, min(output_size, len(self._returned.raw)))
        return int(answer is not None)

    def _create(self, value: int) -> int:
        self._charge(_CALL_STEPS)
        self._returned = CallData()
        return self._environment.create(value)


# Each takes the frame and the instruction's operands. The block's values, which are not here, are the environment's.
_BY_NAME: dict[str, Callable[..., Any]] = {
    "MLOAD": lambda frame, offset: frame._memory.load(offset),
    "MSTORE": lambda frame, offset, word: frame._memory.store(offset, word),
    "MSTORE8": lambda frame, offset, word: frame._copy(CallData(bytes([word & 0xFF])), offset, 0, 1),
    "MCOPY": lambda frame, offset, start, size: frame._copy(CallData(frame._read(start, size)), offset, 0, size),
    "MSIZE": lambda frame: frame._memory.size,
    "SLOAD": lambda frame, slot: frame._environment.load(slot),
    "SSTORE": lambda frame, slot, word: frame._environment.store(slot, word),
    "TLOAD": lambda frame, slot: frame._transient.get(slot, 0),
    "TSTORE": lambda frame, slot, word: frame._transient.update({slot: word}),
    "KECCAK256": CallFrame._hash,
    "ADDMOD": lambda frame, a, b, modulus: frame._modular((a + b) % modulus if modulus else 0, a, b),
    "MULMOD": lambda frame, a, b, modulus: frame._modular(a * b % modulus if modulus else 0, a, b),
    "CLZ": lambda frame, word: 256 - word.bit_length(),
    "ADDRESS": lambda frame: frame._environment.address,
    "CALLER": lambda frame: frame._caller,
    "ORIGIN": lambda frame: frame._caller,
    "CALLVALUE": lambda frame: frame._value,
    "CALLDATALOAD": lambda frame, offset: frame._data.word(offset),
    "CALLDATASIZE": lambda frame: len(frame._data.raw),
    "CALLDATACOPY": lambda frame, *stretch: frame._copy(frame._data, *stretch),
    "CODESIZE": lambda frame: len(frame._program.code),
    "CODECOPY": lambda frame, *stretch: frame._copy(CallData(frame._program.code), *stretch),
    "RETURNDATASIZE": lambda frame: len(frame._returned.raw),
    "RETURNDATACOPY": CallFrame._copy_returned,
    "BALANCE": lambda frame, account: frame._environment.balance(account),
    "SELFBALANCE": lambda frame: frame._environment.balance(frame._environment.address),
    "EXTCODESIZE": lambda frame, account: frame._environment.code_size(account),
    "EXTCODEHASH": lambda frame, account: int.from_bytes(keccak256(bytes(frame._environment.code_size(account) > 0))),
    "EXTCODECOPY": lambda frame, account, *stretch: frame._copy(CallData(), *stretch),
    "GAS": lambda frame: max(frame._path.steps_left, 0) * _GAS_A_STEP,
    "BLOCKHASH": lambda frame, number: frame._environment.block_value(BY_NAME["BLOCKHASH"]),
    "BLOBHASH": lambda frame, index: 0,
    "CALL": lambda frame, gas, *operands: frame._call(*operands),
    "STATICCALL": lambda frame, gas, target, *operands: frame._call(target, 0, *operands),
    "DELEGATECALL": lambda frame, gas, target, *operands: frame._call(target, None, *operands),
    "CALLCODE": lambda frame, gas, target, value, *operands: frame._call(target, None, *operands),
    "CREATE": lambda frame, value, *code: frame._create(value),
    "CREATE2": lambda frame, value, *code: frame._create(value),
    **{f"LOG{topics}": lambda frame, *operands: None for topics in range(5)},
}
_HANDLERS = {BY_NAME[name]: handler for name, handler in _BY_NAME.items()}
