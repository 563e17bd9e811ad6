"""The interpreter gives what a real node gives, and the solver's proposals do what they claim."""

import random

import pytest

from fourtell_ponzi.evm.accounts import START_TIME, InitialStorage
from fourtell_ponzi.evm.functions import FALLBACK, Function
from fourtell_ponzi.evm.opcodes import BY_NAME, STACK_EFFECT
from fourtell_ponzi.evm.operations import ADDRESS_MASK, OPERATIONS, WORD
from fourtell_ponzi.evm.program import Program
from fourtell_ponzi.evm.traced import Unknown, UnknownKind, derived, traced_unknown
from fourtell_ponzi.simulation.calls import SimulatedCall
from fourtell_ponzi.simulation.creation import deployment_of
from fourtell_ponzi.simulation.execution import StepBudget
from fourtell_ponzi.simulation.solver import flips
from fourtell_ponzi.simulation.world import World

SOMEWHERE = "0x" + "a1" * 20
EDGES = [0, 1, 2, 7, 30, 31, 32, 255, 256, 2**128, 2**255 - 1, 2**255, 2**255 + 1, WORD - 1, WORD]
ARITHMETIC = [*OPERATIONS, *(BY_NAME[name] for name in ("ISZERO", "NOT", "ADDMOD", "MULMOD"))]


def push(value):
    return b"\x7f" + value.to_bytes(32)


def run(code, function=FALLBACK, storage=None):
    world = World([Program(code)], StepBudget(), storage or InitialStorage("constructor"))
    execution = world.execute(SimulatedCall.of(0, function, 0, 0), 10**6)
    return execution.output if execution.succeeded else None


def on_node(anvil, code):
    return bytes.fromhex(anvil.ask("eth_call", {"to": anvil.place(SOMEWHERE, code)}, "latest")[2:])


def test_arithmetic_agrees_with_a_real_node(anvil):
    draw = random.Random(0)
    for opcode in ARITHMETIC:
        code, cases = b"", 120
        for case in range(cases):
            operands = [draw.choice([*EDGES, draw.getrandbits(256)]) for _ in range(STACK_EFFECT[opcode][0])]
            code += b"".join(map(push, operands)) + bytes([opcode]) + b"\x61" + (32 * case).to_bytes(2) + b"\x52"
        code += push(32 * cases) + b"\x5f\xf3"
        assert run(code) == on_node(anvil, code), hex(opcode)


def test_memory_and_storage_agree_with_a_real_node(anvil):
    draw = random.Random(1)
    names = "MSTORE MSTORE8 MLOAD MCOPY CODECOPY CALLDATACOPY KECCAK256 MSIZE SSTORE SLOAD TSTORE TLOAD PC CODESIZE"
    for _ in range(25):
        code = b""
        for opcode in (BY_NAME[name] for name in draw.choices(names.split(), k=40)):
            taken, given = STACK_EFFECT[opcode]
            code += b"".join(bytes([0x60, draw.choice([0, 1, 31, 32, 33, 64, 200])]) for _ in range(taken))
            code += bytes([opcode]) + bytes([0x60, draw.randrange(256), 0x52]) * given
        code += b"\x59\x5f\xf3"
        assert run(code) == on_node(anvil, code), code.hex()


def test_constructors_leave_the_code_and_storage_that_they_leave_on_a_real_node(anvil, contracts):
    for name in ("TabledQueue", "PlanFund", "RateQueue", "LevelClub"):
        address, deployment = anvil.deploy(contracts[name]), deployment_of(contracts[name].creation)
        assert deployment.code.hex() == anvil.ask("eth_getCode", address, "latest")[2:]
        # The rest hold the deployer's address or the time, or are keyed by that address.
        plain = {
            slot: value for slot, value in deployment.storage.slots.items() if value < 2**128 and value != START_TIME
        }
        real = {slot: int(anvil.ask("eth_getStorageAt", address, hex(slot), "latest"), 16) for slot in plain}
        assert {slot for slot in plain if plain[slot] != real[slot] and (real[slot] or slot < 256)} == set()


@pytest.mark.parametrize("code", ["01", "6004565b", "5f5ffd", "fe", "0c", "60015f5f3e", "5b5f5f56", "5f5f1952"])
def test_an_exceptional_halt_fails_the_call(code):
    assert run(bytes.fromhex(code), Function("", 0)) is None


def test_each_proposal_flips_its_condition():
    draw, unknown, proposals = random.Random(2), Unknown(UnknownKind.ARGUMENT), 0

    def evaluated(steps, value):
        for name, constant, is_left in steps:
            left, right = (value, constant) if is_left else (constant, value)
            value = derived(OPERATIONS[BY_NAME[name]](left, right), BY_NAME[name], left, right)
        return value

    for _ in range(500):
        operations = [
            ("ADD", 77, True),
            ("AND", ADDRESS_MASK, False),
            ("DIV", 256, True),
            ("SHR", 8, False),
            ("DIV", 10, True),
        ]
        comparison = draw.choice(["LT", "GT", "EQ"]), draw.randrange(10**4, 10**9), draw.random() < 0.5
        steps = [*draw.sample(operations, 3), comparison, *[("EQ", 0, False)] * draw.randrange(3)]
        condition = evaluated(steps, traced_unknown(draw.randrange(10**14), unknown))
        for solution in flips(condition, StepBudget()):
            assert evaluated(steps, traced_unknown(solution.value, unknown)) != condition, steps
            proposals += 1
    assert proposals > 450
