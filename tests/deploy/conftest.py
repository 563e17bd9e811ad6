import pytest
import yaml

from harness.needs import ROOT
from tests.deploy.podman import build_images
from tests.support.tools import tool


@pytest.fixture(scope="session")
def chart():
    return ROOT / "deploy/helm/fourtell"


@pytest.fixture(scope="session")
def render(chart):
    def documents(variant, *options):
        text = tool("helm", "template", "risk", chart, "--values", chart / f"ci/{variant}-values.yaml", *options).stdout
        return [document for document in yaml.safe_load_all(text) if document]

    return documents


@pytest.fixture(scope="session")
def images():
    build_images()
