"""Things that a user's machine may lack."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def skip_if_quick():
    """`make check` leaves a test out once it asks for a server, a process, an outside tool or the data sets."""
    if os.environ.get("FOURTELL_TEST_QUICK"):
        pytest.skip("is not quick; `make test` runs it")


def needs(present, what):
    """Skips where `what` is missing, except in CI, which installs everything and so must not skip."""
    skip_if_quick()
    if not present:
        if os.environ.get("FOURTELL_TEST_REQUIRE_ALL"):
            pytest.fail(f"needs {what}")
        pytest.skip(f"needs {what}")


def data_folder():
    skip_if_quick()
    folder = Path(os.environ.get("FOURTELL_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("needs the public data sets; set FOURTELL_TEST_DATA to their folder")
    return folder
