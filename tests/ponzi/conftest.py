import shutil

import pytest

from fourtell_cli.signals import local_model
from harness.needs import needs
from harness.ponzi.solidity import SOLC, compiled
from tests.ponzi.anvil import running_anvil


@pytest.fixture(scope="session")
def model():
    return local_model("ponzi")


@pytest.fixture(scope="session")
def contracts():
    needs(shutil.which("node") and SOLC.is_dir(), "solc; run .ci/ponzi-tools")
    return compiled()


@pytest.fixture
def anvil():
    with running_anvil() as node:
        yield node
