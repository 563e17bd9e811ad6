"""Keccak-256, as Solidity's storage layout and the ABI use it."""

from functools import lru_cache

from Crypto.Hash import keccak


def keccak256(data: bytes) -> bytes:
    # A simulation hashes the same few storage keys thousands of times.
    return _cached(data) if len(data) <= 64 else _digest(data)


def _digest(data: bytes) -> bytes:
    return keccak.new(data=data, digest_bits=256).digest()


_cached = lru_cache(maxsize=8192)(_digest)


def slot_of(*words: int) -> int:
    """`slot_of(slot)` is where an array's items begin, and `slot_of(key, slot)` is a mapping's entry."""
    return int.from_bytes(keccak256(b"".join(word.to_bytes(32) for word in words)))
