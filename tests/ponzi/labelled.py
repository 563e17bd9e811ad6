"""A small labelled file that any Ponzi method can learn."""

import numpy as np
import polars as pl

from fourtell_ponzi.evm.opcodes import NAMES, opcodes_of
from harness.ponzi.support import DOUBLER, PIGGY_BANK

SMALL_GRU = ("--set=length=48", "--set=epochs=2")


def labelled_file(path, rows=40, seed=0, column="bytecode"):
    """Doublers and piggy banks, each behind its own run of harmless instructions."""
    rng = np.random.default_rng(seed)
    labels = [row % 2 for row in range(rows)]
    tails = (b"\x5b" + rng.choice([0x30, 0x32, 0x3A, 0x46, 0x50], 120).astype(np.uint8).tobytes() for _ in labels)
    codes = [(DOUBLER if label else PIGGY_BANK) + tail for label, tail in zip(labels, tails, strict=True)]
    cells = [code.hex() if column == "bytecode" else " ".join(map(NAMES.get, opcodes_of(code))) for code in codes]
    pl.DataFrame({column: cells, "label": labels}).write_csv(path)
    return path
