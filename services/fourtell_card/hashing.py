"""Keyed hashes of ids. Without the key, a stolen database cannot be searched for a card number."""

import hashlib
import unicodedata
from collections.abc import Mapping

from fourtell.core import DEFAULT_NAMESPACE

# Marks a hash where a caller sees one, so that it can be sent back in a list or for erasure.
HASHED = "hashed:"


class Hasher:
    def __init__(
        self, key: bytes, namespace: str = DEFAULT_NAMESPACE, spellings: Mapping[str, str] | None = None
    ) -> None:
        """`spellings` has the merchants that release 0.1.0 hashed with decomposed accents, by each of their names."""
        self.namespace, self._spellings = namespace, spellings or {}
        self._start = hashlib.blake2b(f"{namespace}\0".encode(), key=key, digest_size=16)

    def _digest(self, kind: str, text: str) -> bytes:
        state = self._start.copy()
        state.update(f"{kind}\0{text}".encode())
        return state.digest()

    def __call__(self, kind: str, text: str) -> str:
        """The hash of an id of this kind, as hex. An empty id gives an empty hash."""
        return self._digest(kind, text).hex() if text else ""

    def key(self, kind: str, text: str) -> int:
        """The first 64 bits of the hash, which are the id's key in the store. An empty id gives 0."""
        return int.from_bytes(self._digest(kind, text)[:8], signed=True) if text else 0

    def merchant_key(self, name: str) -> int:
        """The same whether an accent is part of its letter or follows it."""
        composed = unicodedata.normalize("NFC", name)
        return self.key("merchant", self._spellings.get(name) or self._spellings.get(composed, composed))


# For a file, of which nothing is stored.
FILE_HASHER = Hasher(b"")


def key_from_hex(hashed: str) -> int:
    return int.from_bytes(bytes.fromhex(hashed[:16]), signed=True)


def hex_of(key: int) -> str:
    return key.to_bytes(8, signed=True).hex()
