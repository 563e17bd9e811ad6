"""The frequencies of opcodes and of their n-grams."""

import re

import numpy as np

from fourtell_ponzi.evm.opcodes import BY_NAME, HALTS, JUMP, JUMPDEST, NAMES, POP, PUSH0, SWAP16

_BUCKETS = 512

_STACK_MOVES = bytes([POP, *range(PUSH0, SWAP16 + 1)])
_COUNTED = list(NAMES)
_ENDS = re.escape(bytes([JUMP, *sorted(HALTS)]))
# What follows a halt cannot run before the next JUMPDEST: it is data, or a trailer in a listing.
_DEAD = re.compile(b"([" + _ENDS + b"])[^" + re.escape(bytes([JUMPDEST])) + b"]+")
# For `bytes.translate`: every width of PUSH counts as one instruction.
ONE_PUSH = bytes(BY_NAME["PUSH1"] if NAMES.get(byte, "").startswith("PUSH") else byte for byte in range(256))
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

# Stored profiles and released bundles depend on this order.
COUNT_NAMES = (
    *(f"share_{NAMES[opcode].lower()}" for opcode in _COUNTED),
    *(f"pair_{bucket}" for bucket in range(_BUCKETS)),
    *(f"triple_{bucket}" for bucket in range(_BUCKETS)),
)


def live_opcodes(opcodes: bytes) -> bytes:
    return _DEAD.sub(rb"\1", opcodes)


def hashed_ngrams(opcodes: bytes, length: int) -> np.ndarray:
    values = np.frombuffer(opcodes, np.uint8).astype(np.uint64)
    grams = np.full(max(len(values) - length + 1, 0), length, np.uint64)
    for start in range(length):
        grams = grams << np.uint64(8) | values[start : start + len(grams)]
    return mixed(grams)


def mixed(values: np.ndarray) -> np.ndarray:
    """A quick hash of each 64-bit value."""
    values = values * _GOLDEN
    return (values ^ values >> np.uint64(32)) * _GOLDEN


def _bucket_counts(opcodes: bytes, length: int) -> np.ndarray:
    buckets = (hashed_ngrams(opcodes, length) >> np.uint64(40)).astype(np.int64) % _BUCKETS
    return np.bincount(buckets, minlength=_BUCKETS)


def count_features(opcodes: bytes) -> np.ndarray:
    """Shares of each opcode, of hashed pairs, and of hashed triples that skip the optimiser's stack moves."""
    live = live_opcodes(opcodes)
    singles = np.bincount(np.frombuffer(live, np.uint8), minlength=256)[_COUNTED]
    pairs = _bucket_counts(live.translate(ONE_PUSH), 2)
    triples = _bucket_counts(live.translate(None, _STACK_MOVES), 3)
    return (np.concatenate([singles, pairs, triples]) / max(len(live), 1)).astype(np.float32)
