"""From creation code to the code that it deploys, and the storage that its constructor leaves."""

from dataclasses import dataclass

from fourtell_ponzi.evm.accounts import InitialStorage
from fourtell_ponzi.evm.functions import FALLBACK
from fourtell_ponzi.evm.opcodes import BY_NAME, DUP1, HALTS, PUSH0, STACK_EFFECT, SWAP1, SWAP16, scan
from fourtell_ponzi.evm.program import Program
from fourtell_ponzi.simulation.calls import SimulatedCall
from fourtell_ponzi.simulation.execution import StepBudget
from fourtell_ponzi.simulation.people import OWNER
from fourtell_ponzi.simulation.world import World

_CONSTRUCTOR_STEPS, _TAIL = 300_000, 16
_CODECOPY, _RETURN, _CALLDATALOAD = BY_NAME["CODECOPY"], BY_NAME["RETURN"], BY_NAME["CALLDATALOAD"]
# ERC-5202: two marker bytes, then a byte whose low bits say how many bytes give the length of a data section.
_BLUEPRINT = b"\xfe\x71"


@dataclass(frozen=True)
class DeployedCode:
    code: bytes
    # None if the constructor failed, as it does without its arguments.
    storage: InitialStorage | None


def deployment_of(code: bytes) -> DeployedCode | None:
    """None if `code` is runtime code."""
    code = _inside_blueprint(code)
    found = _constructed(code) or _copied_out(code)
    # A blueprint is itself deployed by creation code.
    return deployment_of(found.code) or found if found and _inside_blueprint(found.code) != found.code else found


def _inside_blueprint(code: bytes) -> bytes:
    if not code.startswith(_BLUEPRINT) or len(code) < 4 or code[2] & 3 == 3:
        return code
    data_start = 3 + (code[2] & 3)
    return code[data_start + int.from_bytes(code[3:data_start]) :] or code


def _constructed(code: bytes) -> DeployedCode | None:
    world = World([Program(code)], StepBudget(), InitialStorage("constructor"))
    execution = world.execute(SimulatedCall.of(OWNER, FALLBACK, 0, 0), _CONSTRUCTOR_STEPS)
    deployed = execution.output
    # A fallback may return data too, but not a piece of the program.
    if len(deployed) == 32 or not any(any(end) and end in code[1:] for end in (deployed[:4], deployed[-8:])):
        return None
    if deployed.endswith(b"\0") and code.rstrip(b"\0").endswith((copied_part := deployed.rstrip(b"\0"))[-_TAIL:]):
        # It copied past its own end, where the EVM reads zeros: the code was cut off.
        deployed = deployed if deployed in code else copied_part
    storage = InitialStorage("constructor", {int(slot): int(world.load(slot)) for slot in execution.writes})
    if execution.callees and (copied := _copied_out(code)):
        # Its immutables may hold answers that the simulation made up, which must not enter the code's hash.
        return DeployedCode(copied.code, storage)
    return DeployedCode(deployed, storage)


def _copied_out(code: bytes) -> DeployedCode | None:
    """Finds the copy of a fixed stretch of the code that is then returned, before any input is read."""
    stack: list[int | None] = []
    copied = None
    for offset, opcode, operand in scan(code):
        if opcode == _CALLDATALOAD:
            return None
        if opcode == _RETURN:
            return DeployedCode(copied, None) if copied else None
        if opcode in HALTS:
            stack, copied = [], None
            continue
        taken, given = STACK_EFFECT[opcode]
        stack[:0] = [None] * (taken - len(stack))
        if PUSH0 <= opcode < DUP1:
            stack.append(operand)
        elif DUP1 <= opcode < SWAP1:
            stack.append(stack[-taken])
        elif SWAP1 <= opcode <= SWAP16:
            stack[-1], stack[-taken] = stack[-taken], stack[-1]
        else:
            if opcode == _CODECOPY:
                size, start = stack[-3:-1]
                if size and start and size != 32 and offset < start <= len(code) - size:
                    copied = code[start : start + size]
            stack[len(stack) - taken :] = [None] * given
    return None
