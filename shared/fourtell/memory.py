"""Keeps a serving process small."""

import ctypes
import gc
import os
import sys

# Options of glibc's `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def skip_unused_imports() -> None:
    """Call it before NumPy and XGBoost are imported."""
    # Serving multiplies no large matrix, so these threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # XGBoost imports scikit-learn if it can, which serving never uses: 57 MB and most of the start-up time.
    sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]


def trim_memory() -> None:
    """Frees what loading a model left behind, and keeps long-lived objects out of garbage collections."""
    # A full collection would walk every library's objects, and stop all calls for tens of milliseconds.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    # A batch makes tens of thousands of objects and frees them all, so collecting every 700 finds nothing.
    gc.set_threshold(50_000)
    # Loading copies a graph several times over, and glibc would keep the freed pages for ever.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def reuse_freed_memory() -> None:
    """Keeps up to 48 MB that a batch frees for the next, which would otherwise spend a tenth of its time on faults."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_TRIM_THRESHOLD, 48 * 2**20)
        set_option(_MMAP_THRESHOLD, 8 * 2**20)
