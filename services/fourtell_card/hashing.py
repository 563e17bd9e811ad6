"""Keyed hashes of ids. Without the key, a stolen database cannot be searched for a card number."""

import hashlib

from fourtell.core import DEFAULT_NAMESPACE

# Marks a card's hash where a caller sees one, so that it can be sent back in a list.
HASHED = "hashed:"


class Hasher:
    def __init__(self, key: bytes, namespace: str = DEFAULT_NAMESPACE) -> None:
        self.namespace = namespace
        self._start = hashlib.blake2b(f"{namespace}\0".encode(), key=key, digest_size=16)

    def __call__(self, kind: str, text: str) -> str:
        """The hash of an id of this kind, as hex. An empty id gives an empty hash."""
        if not text:
            return ""
        state = self._start.copy()
        state.update(f"{kind}\0{text}".encode())
        return state.hexdigest()
