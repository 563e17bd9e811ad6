"""Hashed features of what no compiler setting changes: function selectors, round numbers and words in messages."""

import re
from collections.abc import Iterable
from zlib import crc32

from fourtell_ponzi.evm.functions import Function
from fourtell_ponzi.evm.opcodes import decode

_SELECTORS, _NUMBERS, _MAGNITUDES, _WORDS = 512, 96, 32, 256
_WORD = re.compile(rb"[A-Za-z][a-z]{4,}")
_STEM = 6

VOCABULARY_NAMES = (
    *(f"selector_{bucket}" for bucket in range(_SELECTORS)),
    *(f"number_{bucket}" for bucket in range(_NUMBERS)),
    *(f"magnitude_{digits}" for digits in range(_MAGNITUDES)),
    *(f"word_{bucket}" for bucket in range(_WORDS)),
)


def vocabulary_of(code: bytes, functions: Iterable[Function]) -> list[str]:
    """Those of VOCABULARY_NAMES that the code has."""
    # Two-byte constants are mostly jump targets, so they must be rounder to count.
    numbers = {
        str(operand)
        for _, _, operand in decode(code)
        if 100 <= operand < 2**128 and operand % (100 if operand < 2**16 else 10) == 0
    }
    return sorted(
        {f"selector_{int(function.selector, 16) % _SELECTORS}" for function in functions if function.selector}
        | {f"number_{crc32(number.encode()) % _NUMBERS}" for number in numbers}
        | {f"magnitude_{min(len(number), _MAGNITUDES - 1)}" for number in numbers}
        | {f"word_{crc32(word.lower()[:_STEM]) % _WORDS}" for word in _WORD.findall(code)}
    )
