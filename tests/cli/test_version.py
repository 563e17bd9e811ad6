import tomllib

from harness.needs import ROOT
from tests.support.commands import run


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run("--version").stdout == f"fourtell {version}\n"
