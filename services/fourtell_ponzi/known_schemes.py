"""A bundle's index of its training data: the schemes' sketches, for finding the nearest, and every row's hash."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import orjson

from fourtell.ponzi.v1.ponzi_pb2 import KnownScheme
from fourtell_ponzi.sketches import similarity

_FILE, _LEARNED = "known_schemes.json", "learned.txt"
_HASH_DIGITS = 12
# Unrelated contracts from one compiler reach about 0.4.
_RELATED = 0.5


def save_learned(folder: Path, hashes: Iterable[str]) -> None:
    (folder / _LEARNED).write_text("".join(sorted({f"{code[:_HASH_DIGITS]}\n" for code in hashes})))


def was_learned(folder: Path, hashes: Sequence[str]) -> np.ndarray:
    learned = set((folder / _LEARNED).read_text().split())
    return np.array([code[:_HASH_DIGITS] in learned for code in hashes])


def save_known_schemes(folder: Path, sketches: dict[str, np.ndarray]) -> None:
    saved = {name: sketch.astype("<u2").tobytes().hex() for name, sketch in sketches.items()}
    (folder / _FILE).write_bytes(orjson.dumps(saved, option=orjson.OPT_INDENT_2))


class KnownSchemes:
    def __init__(self, folder: Path) -> None:
        saved = orjson.loads((folder / _FILE).read_bytes())
        self._names = list(saved)
        self._sketches = np.array([np.frombuffer(bytes.fromhex(sketch), "<u2") for sketch in saved.values()])

    def nearest(self, sketch: np.ndarray) -> KnownScheme | None:
        """None if no scheme is similar enough to mean anything."""
        similarities = similarity(self._sketches, sketch)
        if similarities.max() < _RELATED:
            return None
        return KnownScheme(id=self._names[similarities.argmax()], similarity=similarities.max())
