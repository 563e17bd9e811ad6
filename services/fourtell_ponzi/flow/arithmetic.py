"""Two-operand instructions on abstract values."""

from fourtell_ponzi.evm.opcodes import BY_NAME, named
from fourtell_ponzi.evm.operations import ADDRESS_MASK, OPERATIONS, WORD, byte_shift
from fourtell_ponzi.flow.facts import (
    ARRAY,
    CALLER,
    CHANCE,
    INPUT,
    ITEM,
    SCALED,
    SOURCES,
    TIME,
    Check,
    FunctionFacts,
    Pointer,
    Ref,
    StateVariable,
    Value,
)

ADD, MUL, SUB, DIV, MOD = (BY_NAME[name] for name in ("ADD", "MUL", "SUB", "DIV", "MOD"))
EQ, AND, XOR, SHL, SHR = (BY_NAME[name] for name in ("EQ", "AND", "XOR", "SHL", "SHR"))
EXP = BY_NAME["EXP"]
# What compilers build constants with. Comparisons are left open, so that both sides of a loop's test are followed.
_FOLDED = named("ADD MUL SUB DIV EXP AND OR SHL SHR")


def combine(opcode: int, left: Value, right: Value, facts: FunctionFacts) -> Value:
    """The abstract result of an instruction. `left` was on top of the stack."""
    (a, left_taint, left_ref), (b, right_taint, right_ref) = left, right
    taint = left_taint | right_taint
    if a is not None and b is not None:
        is_folded = opcode in _FOLDED and (opcode != EXP or b <= 256)
        return (OPERATIONS[opcode](a, b) if is_folded else None), taint, None
    if opcode == AND:
        mask, ref = (a, right_ref) if a is not None else (b, left_ref)
        if mask is None or not mask & 1:
            return None, taint, None
        if mask == ADDRESS_MASK:
            facts.takes_account |= taint == INPUT
        return None, taint, ref
    if opcode == DIV and (shift := byte_shift(b)) is not None:
        return None, taint, _shifted(left_ref, shift)
    if opcode in (SHL, SHR) and a is not None and a % 8:
        # An optimiser's way to multiply or divide by a small power of two.
        return None, taint | SCALED, None
    if opcode == SHR and a is not None:
        return None, taint, _shifted(right_ref, a)
    if opcode == ADD:
        return None, taint, _pointer(left) or _pointer(right)
    if opcode in (MUL, DIV) and byte_shift(a or b) is None:
        taint |= SCALED
    elif opcode == MOD and left_taint & TIME:
        taint |= CHANCE
    elif opcode in (EQ, SUB, XOR) and taint & (SOURCES | ITEM) == CALLER and left_taint != right_taint:
        facts.owners.update(ref for ref in (left_ref, right_ref) if type(ref) is StateVariable)
        return None, taint, Check(CALLER, opcode == EQ)
    return None, taint, None


def _shifted(ref: Ref, bits: int) -> StateVariable | None:
    return StateVariable(ref.slot, ref.shift + bits) if type(ref) is StateVariable and ref.shift + bits < 256 else None


def _pointer(value: Value) -> Pointer | None:
    constant, _, ref = value
    if type(ref) is Pointer:
        return Pointer(ref.kind, ref.slot)
    # The optimiser hashes an array's slot ahead of time.
    return Pointer(ARRAY, constant) if constant and 2**200 < constant < WORD - 2**200 else None
