"""Opcode n-grams: their frequencies for the model, and a sketch for finding near copies."""

import re

import numpy as np

from fourtell_ponzi.evm.opcodes import BY_NAME, HALTS, JUMP, JUMPDEST, NAMES, POP, PUSH0, SWAP16

_BUCKETS = 512
SKETCH_SIZE = 64

_STACK_MOVES = bytes([POP, *range(PUSH0, SWAP16 + 1)])
_COUNTED = list(NAMES)
_ENDS = re.escape(bytes([JUMP, *sorted(HALTS)]))
# What follows a halt cannot run before the next JUMPDEST: it is data, or a trailer in a listing.
_DEAD = re.compile(b"([" + _ENDS + b"])[^" + re.escape(bytes([JUMPDEST])) + b"]+")
_ONE_PUSH = bytes(BY_NAME["PUSH1"] if NAMES.get(byte, "").startswith("PUSH") else byte for byte in range(256))
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

# Stored profiles and released bundles depend on this order.
COUNT_NAMES = (
    *(f"share_{NAMES[opcode].lower()}" for opcode in _COUNTED),
    *(f"pair_{bucket}" for bucket in range(_BUCKETS)),
    *(f"triple_{bucket}" for bucket in range(_BUCKETS)),
)


def live_opcodes(opcodes: bytes) -> bytes:
    return _DEAD.sub(rb"\1", opcodes)


def _hashed_ngrams(opcodes: bytes, length: int) -> np.ndarray:
    values = np.frombuffer(opcodes, np.uint8).astype(np.uint64)
    grams = np.full(max(len(values) - length + 1, 0), length, np.uint64)
    for start in range(length):
        grams = grams << np.uint64(8) | values[start : start + len(grams)]
    return _mixed(grams)


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * _GOLDEN
    return (values ^ values >> np.uint64(32)) * _GOLDEN


def _bucket_counts(opcodes: bytes, length: int) -> np.ndarray:
    buckets = (_hashed_ngrams(opcodes, length) >> np.uint64(40)).astype(np.int64) % _BUCKETS
    return np.bincount(buckets, minlength=_BUCKETS)


def count_features(opcodes: bytes) -> np.ndarray:
    """Shares of each opcode, of hashed pairs, and of hashed triples that skip the optimiser's stack moves."""
    live = live_opcodes(opcodes)
    singles = np.bincount(np.frombuffer(live, np.uint8), minlength=256)[_COUNTED]
    pairs = _bucket_counts(live.translate(_ONE_PUSH), 2)
    triples = _bucket_counts(live.translate(None, _STACK_MOVES), 3)
    return (np.concatenate([singles, pairs, triples]) / max(len(live), 1)).astype(np.float32)


def sketch(opcodes: bytes) -> np.ndarray:
    """MinHash of the opcode 5-grams: two sketches agree in a share of places that is their Jaccard index."""
    grams = np.unique(_hashed_ngrams(live_opcodes(opcodes).translate(_ONE_PUSH), 5))
    salts = _mixed(np.arange(1, SKETCH_SIZE + 1, dtype=np.uint64))
    return _mixed(grams ^ salts[:, None]).min(axis=1, initial=2**64 - 1).astype(np.uint16)
