"""Follows every branch of every function with abstract values, within a fixed number of steps.

A block is known by its offset and the return addresses on the stack, so a helper that two callers share is
read once for each. It is read again only when it is reached with other taints.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fourtell_ponzi.evm.functions import FALLBACK, Function
from fourtell_ponzi.evm.listing import MAX_CODE_BYTES
from fourtell_ponzi.evm.opcodes import (
    BY_NAME,
    DUP1,
    FAILURES,
    HALTS,
    JUMP,
    JUMPDEST,
    JUMPI,
    POP,
    PUSH0,
    STACK_EFFECT,
    SWAP1,
    SWAP16,
    decode,
    named,
)
from fourtell_ponzi.evm.operations import OPERATIONS
from fourtell_ponzi.flow.arithmetic import combine
from fourtell_ponzi.flow.effects import Effects, PathState
from fourtell_ponzi.flow.facts import (
    CALLER,
    DEPOSIT,
    UNKNOWN,
    Check,
    FunctionFacts,
    TokenCall,
    Value,
)

_STEPS, _STEPS_A_FUNCTION = 200_000, 32_000
_VISITS, _DEEPEST_STACK = 2, 160
# Stands in the program for a PUSH of a token call's selector.
_PUSH_SELECTOR = 0x100
# The fallback, and what NFTs often declare payable only to save the check: approvals, transfers and handovers.
_PAYABLE_TO_SAVE_GAS = {"", "095ea7b3", "23b872dd", "42842e0e", "b88d4fde", "25692962", "54d1f13d"}
_COMPARISONS = named("EQ LT GT XOR SUB")
# A selector is pushed bare, or ready for memory, or as the signature that is hashed to make it.
_TOKEN_CALLS = {
    form: call
    for call, signature in (
        (TokenCall.TRANSFER, b"transfer(address,uint256)"),
        (TokenCall.TRANSFER_FROM, b"transferFrom(address,address,uin"),
        (TokenCall.MINT, b"mint(address,uint256)"),
    )
    for form in (call.value, call.value << 224, int.from_bytes(signature.ljust(32, b"\0")))
}

BlockInContext = tuple[int | None, ...]


def walk(codes: Sequence[bytes], functions: Sequence[Sequence[Function]]) -> list[FunctionFacts]:
    """The fallback's facts, then each function's. Several codes are a diamond's facets, which share its storage."""
    places: dict[object, int] = {}
    found: list[FunctionFacts] = []
    for code, its_functions in zip(codes, functions, strict=True):
        walker = _Walker(code, places, _STEPS * min(len(codes), 2) * len(code) // max(sum(map(len, codes)), 1))
        entries: dict[int, PathState | None] = dict.fromkeys(function.offset for function in its_functions)
        fallback = walker.follow(FALLBACK, PathState(), entries)
        found = found or [fallback]
        for function in its_functions:
            # Behind a jump table, such as Vyper's, a function is not reached from the start.
            entry = entries[function.offset] or PathState([UNKNOWN] * 8, {0x40: (0x80, 0, None)})
            found.append(walker.follow(function, entry.fork(), {}))
    # Compilers before 0.4 let every function take coin, so there it means nothing that one does.
    declares_payable = any(facts.refuses_ether for facts in found)
    for facts in found:
        is_payable = (
            declares_payable and not facts.refuses_ether and facts.function.selector not in _PAYABLE_TO_SAVE_GAS
        )
        facts.takes_coin = facts.uses_deposit or (is_payable and facts.records_caller)
    return found


@dataclass
class _Graph:
    visits: defaultdict[BlockInContext, list[int]] = field(default_factory=lambda: defaultdict(list))
    edges: defaultdict[BlockInContext, set[BlockInContext]] = field(default_factory=lambda: defaultdict(set))

    def admits(self, block: BlockInContext, path: PathState) -> bool:
        seen, taints = self.visits[block], hash((path.guarded, *[value[1] for value in path.stack]))
        if len(seen) >= _VISITS or taints in seen:
            return False
        seen.append(taints)
        return True

    def on_a_cycle(self, block: BlockInContext) -> bool:
        reached: set[BlockInContext] = set()
        frontier = {block}
        while frontier and block not in reached:
            frontier = {after for before in frontier for after in self.edges[before]} - reached
            reached |= frontier
        return block in reached


class _Walker:
    def __init__(self, code: bytes, places: dict[object, int], steps: int) -> None:
        self._code = code
        self._program: list[tuple[int, int, Value]] = [
            (offset, opcode, (operand, 0, None)) for offset, opcode, operand in decode(code)
        ]
        self._program.append((len(code), BY_NAME["STOP"], UNKNOWN))
        for index, (offset, _, operand) in enumerate(self._program):
            # A selector that is compared with something is the contract's own, in its dispatcher.
            following = self._program[index + 1 : index + 3] if operand[0] in _TOKEN_CALLS else None
            if following and not any(opcode in _COMPARISONS for _, opcode, _ in following):
                self._program[index] = offset, _PUSH_SELECTOR, operand
        self._positions = {offset: index for index, (offset, _, _) in enumerate(self._program)}
        self._jump_targets: dict[int | None, int] = {
            offset: index for index, (offset, opcode, _) in enumerate(self._program) if opcode == JUMPDEST
        }
        self._failing: dict[int, bool] = {}
        self._places = places
        self._steps_left = steps

    def follow(self, function: Function, path: PathState, entries: dict[int, PathState | None]) -> FunctionFacts:
        """Stops at each of `entries`, and leaves there the state that it was reached in."""
        facts, graph, jump_targets = FunctionFacts(function), _Graph(), self._jump_targets
        effects = Effects(self._code, facts, self._places)
        paying_blocks: list[BlockInContext] = []
        stop_at = max(self._steps_left - _STEPS_A_FUNCTION, 0)
        pending: list[tuple[int, PathState, BlockInContext]] = []
        if function.offset in self._positions:
            pending.append((self._positions[function.offset], path, ()))
        while pending and self._steps_left > stop_at:
            index, path, block = pending.pop()
            offset, opcode, _ = self._program[index]
            if offset in entries and offset:
                entries[offset] = entries[offset] or path
                continue
            if opcode == JUMPDEST:
                before, block = block, (offset, *[v[0] for v in path.stack if v[0] in jump_targets])
                graph.edges[before].add(block)
                if len(path.stack) > _DEEPEST_STACK or not graph.admits(block, path):
                    self._steps_left -= 1
                    continue
            try:
                onward = self._run_block(index, path, effects)
            except IndexError:
                # The stack ran out, as it would in the EVM.
                onward = []
            pending += [(index, path, block) for index, path in onward]
            paying_blocks += [block] * (len(facts.payments) - len(paying_blocks))
        facts.is_complete = not pending
        looping = {block for block in list(dict.fromkeys(paying_blocks))[:32] if graph.on_a_cycle(block)}
        facts.payments = [
            payment._replace(in_loop=block in looping)
            for payment, block in zip(facts.payments, paying_blocks, strict=True)
        ]
        if facts.takes_account and function.arguments == ("uint256",):
            # Early optimisers mask an address too late for the dispatcher's reader to see.
            facts.function = replace(function, arguments=("address",))
        return facts

    def _run_block(self, start: int, path: PathState, effects: Effects) -> list[tuple[int, PathState]]:
        """Runs one block, and returns the places that it goes on to."""
        program, stack, facts, index = self._program, path.stack, effects.facts, start
        try:
            while True:
                offset, opcode, operand = program[index]
                index += 1
                if PUSH0 <= opcode <= SWAP16:
                    if opcode < DUP1:
                        stack.append(operand)
                    elif opcode < SWAP1:
                        stack.append(stack[DUP1 - 1 - opcode])
                    else:
                        other = SWAP1 - 2 - opcode
                        stack[-1], stack[other] = stack[other], stack[-1]
                elif opcode == POP:
                    stack.pop()
                elif opcode in OPERATIONS:
                    stack.append(combine(opcode, stack.pop(), stack.pop(), facts))
                elif opcode == JUMPDEST:
                    if index > start + 1:
                        return [(index - 1, path)]
                elif opcode == JUMP:
                    facts.is_code = True
                    target = self._target(stack.pop(), facts)
                    return [] if target is None else [(target, path)]
                elif opcode == JUMPI:
                    return self._branch(index, path, facts)
                elif opcode == _PUSH_SELECTOR:
                    facts.token_calls.add((_TOKEN_CALLS[operand[0] or 0], path.guarded))
                    stack.append(operand)
                elif opcode in HALTS:
                    facts.is_code |= (opcode in STACK_EFFECT and offset > 0) or opcode not in FAILURES
                    # A compiler ends every function itself, and never lets it run off the end.
                    facts.goes_past_the_end |= offset == len(self._code) and bool(facts.function.selector)
                    facts.destroys |= opcode == BY_NAME["SELFDESTRUCT"]
                    return []
                else:
                    operands = [stack.pop() for _ in range(STACK_EFFECT[opcode][0])]
                    result = effects.apply(offset, opcode, operands, path)
                    if STACK_EFFECT[opcode][1]:
                        stack.append(result)
        finally:
            self._steps_left -= index - start

    def _target(self, destination: Value, facts: FunctionFacts) -> int | None:
        """Where in the program a jump goes, if that is known and valid."""
        offset = destination[0]
        facts.goes_past_the_end |= offset is not None and len(self._code) <= offset < MAX_CODE_BYTES
        return self._jump_targets.get(offset)

    def _branch(self, following: int, path: PathState, facts: FunctionFacts) -> list[tuple[int, PathState]]:
        target, (_, taint, ref) = self._target(path.stack.pop(), facts), path.stack.pop()
        onward = [index for index in (following, target) if index is not None and not self._fails(index)]
        facts.is_code = True
        paths = {index: path.fork() if place else path for place, index in enumerate(onward)}
        if type(ref) is Check:
            passing = target if ref.truth else following
            if ref.subject == DEPOSIT and passing not in paths:
                facts.refuses_ether |= facts.function is not FALLBACK
                taint = 0
            elif ref.subject == CALLER and passing in paths:
                paths[passing].guarded = True
        facts.conditions |= taint
        return list(paths.items())

    def _fails(self, index: int) -> bool:
        if index not in self._failing:
            self._failing[index] = self._ends_in_failure(index)
        return self._failing[index]

    def _ends_in_failure(self, index: int) -> bool:
        """Whether the code from here reverts before its next branch."""
        pushed = None
        for _ in range(96):
            _, opcode, operand = self._program[index]
            if opcode in HALTS or opcode == JUMPI:
                return opcode in FAILURES
            if opcode == JUMP:
                if pushed not in self._jump_targets:
                    # Early compilers threw by jumping to an invalid target.
                    return pushed is not None and not len(self._code) <= pushed < MAX_CODE_BYTES
                index = self._jump_targets[pushed]
            pushed = operand[0] if PUSH0 <= opcode < DUP1 else None
            index += 1
        return False
