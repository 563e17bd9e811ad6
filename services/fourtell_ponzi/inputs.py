"""The tensors that a graph may take."""

from collections.abc import Sequence

import numpy as np

from fourtell_ponzi.counts import live_opcodes

FEATURES, TOKENS = "features", "tokens"


def token_rows(programs: Sequence[bytes], length: int) -> np.ndarray:
    """The first live opcodes of each, plus one. Zeros pad on the left, so that a GRU ends on code."""
    rows = np.zeros((len(programs), length), np.int64)
    for row, opcodes in zip(rows, programs, strict=True):
        kept = np.frombuffer(live_opcodes(opcodes)[:length], np.uint8)
        row[length - len(kept) :] = kept.astype(np.int64) + 1
    return rows
