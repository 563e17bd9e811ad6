"""MinHash sketches of code, for finding near copies."""

import numpy as np

from fourtell_ponzi.counts import ONE_PUSH, hashed_ngrams, live_opcodes, mixed

# The similarity from which two codes are near copies.
NEAR_COPY = 0.8
_SALTS = mixed(np.arange(1, 65, dtype=np.uint64))


def sketch_of(opcodes: bytes) -> np.ndarray:
    grams = np.unique(hashed_ngrams(live_opcodes(opcodes).translate(ONE_PUSH), 5))
    return mixed(grams ^ _SALTS[:, None]).min(axis=1, initial=2**64 - 1).astype(np.uint16)


def similarity(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of two sketches, or of rows of them: an estimate of the Jaccard index of the codes' opcode 5-grams."""
    return (one == other).mean(axis=-1)


def bands_of(sketches: np.ndarray) -> np.ndarray:
    """Sixteen numbers for a sketch, each from four of its places. Near copies almost surely share one."""
    bands = sketches.astype("<u2").view("<i8")
    return bands ^ np.arange(bands.shape[-1])
