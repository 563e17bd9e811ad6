"""The short form of harness/drill.py. How soon service resumes is measured there."""

import subprocess

import pytest

from harness.drill import on_a_full_disk, on_postgresql

_NEVER = ("acknowledged_but_not_stored", "stored_twice", "approved_unscored")


def test_no_fault_loses_or_repeats_a_decision_and_a_rolling_restart_fails_no_call(tmp_path):
    *faults, books = on_postgresql(tmp_path, calls=0, hold_seconds=0.5)
    failed = {each["fault"]: each["failed"] for each in faults}
    assert (
        failed["rolling restart"]
        == failed["Triton killed"]
        == failed["Triton frozen"]
        == 0
        < failed["PostgreSQL killed"]
    )
    assert [books[name] for name in _NEVER] == [0, 0, 0] and books["by_fallback"] > 0


def test_a_full_disk_refuses_calls_loses_nothing_and_passes(tmp_path):
    try:
        fault, books = on_a_full_disk(tmp_path)
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("needs the right to mount a tmpfs")
    assert fault["failed"] > 0 and [books[name] for name in _NEVER] == [0, 0, 0]
