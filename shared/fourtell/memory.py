"""Frees what loading a model left behind, and keeps long-lived objects out of garbage collections."""

import ctypes
import gc


def trim_memory() -> None:
    # A full collection would walk every library's objects, and stop all calls for tens of milliseconds.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    # Loading copies a graph several times over, and glibc would keep the freed pages for ever.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
