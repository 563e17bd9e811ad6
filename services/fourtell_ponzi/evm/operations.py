"""The EVM's two-operand arithmetic, on Python integers. `left` is the top of the stack."""

import operator
from collections.abc import Callable

from fourtell_ponzi.evm.opcodes import BY_NAME

WORD = 2**256 - 1
ADDRESS_MASK = 2**160 - 1


def _signed(word: int) -> int:
    return word - (word >> 255 << 256)


def _signed_quotient(left: int, right: int) -> int:
    left, right = _signed(left), _signed(right)
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1) & WORD if right else 0


def _signed_remainder(left: int, right: int) -> int:
    left, right = _signed(left), _signed(right)
    return abs(left) % abs(right) * (-1 if left < 0 else 1) & WORD if right else 0


def _sign_extended(last_byte: int, word: int) -> int:
    bits = 8 * min(last_byte, 31) + 8
    low = word & (1 << bits) - 1
    return low - (low >> bits - 1 << bits) & WORD


_BY_NAME: dict[str, Callable[[int, int], int]] = {
    "ADD": lambda left, right: left + right & WORD,
    "MUL": lambda left, right: left * right & WORD,
    "SUB": lambda left, right: left - right & WORD,
    "DIV": lambda left, right: left // right if right else 0,
    "SDIV": _signed_quotient,
    "MOD": lambda left, right: left % right if right else 0,
    "SMOD": _signed_remainder,
    "EXP": lambda base, power: pow(base, power, WORD + 1),
    "SIGNEXTEND": _sign_extended,
    "LT": lambda left, right: 1 if left < right else 0,
    "GT": lambda left, right: 1 if left > right else 0,
    "SLT": lambda left, right: 1 if _signed(left) < _signed(right) else 0,
    "SGT": lambda left, right: 1 if _signed(left) > _signed(right) else 0,
    "EQ": lambda left, right: 1 if left == right else 0,
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "BYTE": lambda place, word: word >> 248 - 8 * place & 0xFF if place < 32 else 0,
    "SHL": lambda shift, word: word << shift & WORD if shift < 256 else 0,
    "SHR": lambda shift, word: word >> shift if shift < 256 else 0,
    "SAR": lambda shift, word: _signed(word) >> min(shift, 256) & WORD,
}
OPERATIONS = {BY_NAME[name]: operation for name, operation in _BY_NAME.items()}


def byte_shift(factor: int | None) -> int | None:
    """The shift in bits, if `factor` is a power of 256. Such a factor packs a variable, and scales nothing."""
    if factor and factor & (factor - 1) == 0 and factor.bit_length() % 8 == 1:
        return factor.bit_length() - 1
    return None
