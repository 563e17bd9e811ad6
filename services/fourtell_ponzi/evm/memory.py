"""A call's memory, and the byte strings that calls exchange. Both keep the terms that were written into them."""

from dataclasses import dataclass, field

from fourtell_ponzi.evm.traced import Traced

# Far more than the gas of a real transaction's worth of honest work touches.
_MAX_BYTES = 2**18


class ExecutionFailed(Exception):
    """An exceptional halt, such as an invalid jump or a stack that ran out."""


@dataclass(frozen=True)
class CallData:
    """A call's input or output, with the terms that its words are, by offset."""

    raw: bytes = b""
    terms: dict[int, Traced] = field(default_factory=dict)

    @classmethod
    def of_words(cls, words: list[int], prefix: bytes = b"") -> "CallData":
        terms = {len(prefix) + 32 * place: word for place, word in enumerate(words) if type(word) is Traced}
        return cls(prefix + b"".join([word.to_bytes(32) for word in words]), terms)

    def word(self, offset: int) -> int:
        if offset in self.terms:
            return self.terms[offset]
        return int.from_bytes(self.raw[offset : offset + 32].ljust(32, b"\0"))

    def argument(self, position: int) -> int:
        return self.word(4 + 32 * position)


class LinearMemory:
    def __init__(self) -> None:
        self.bytes = bytearray(1024)
        self.size = 0
        self._terms: dict[int, Traced] = {}
        # Solidity copies a call's input in words that straddle its arguments, which are then found by value.
        self._terms_by_value: dict[int, Traced] = {}

    def load(self, offset: int) -> int:
        if offset + 32 > self.size:
            self._grow(offset + 32)
        word = int.from_bytes(self.bytes[offset : offset + 32])
        term = self._terms.get(offset)
        return term if term is not None and term == word else word

    def store(self, offset: int, word: int) -> None:
        if offset + 32 > self.size:
            self._grow(offset + 32)
        self.bytes[offset : offset + 32] = word.to_bytes(32)
        if type(word) is Traced:
            self._terms[offset] = self._terms_by_value[word] = word
        elif offset in self._terms:
            del self._terms[offset]

    def read(self, offset: int, size: int) -> bytes:
        if not size:
            return b""
        self._grow(offset + size)
        return bytes(self.bytes[offset : offset + size])

    def data(self, offset: int, size: int, first_word: int) -> CallData:
        """A stretch whose first few words, from the offset `first_word` in it, keep their terms."""
        raw, terms = self.read(offset, size), {}
        for start in range(first_word, min(size - 31, 32 * 8), 32):
            word = self.load(offset + start)
            if type(term := word if type(word) is Traced else self._terms_by_value.get(word)) is Traced:
                terms[start] = term
        return CallData(raw, terms)

    def copy(self, offset: int, source: CallData, start: int, size: int) -> None:
        """Copies a stretch of `source`, with zeros past its end."""
        if size:
            self._grow(offset + size)
            self.bytes[offset : offset + size] = source.raw[start : start + size].ljust(size, b"\0")
            for place, term in source.terms.items():
                if start <= place <= start + size - 32:
                    self._terms[offset + place - start] = term

    def _grow(self, end: int) -> None:
        if end > _MAX_BYTES:
            raise ExecutionFailed
        self.size = max(self.size, (end + 31) & ~31)
        if self.size > len(self.bytes):
            self.bytes += bytes(self.size)
