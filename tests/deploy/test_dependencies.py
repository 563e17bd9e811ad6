"""The dependency lists of pyproject.toml, against each other and the pins."""

import tomllib

import pytest
from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.images import IMAGES
from harness.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
GROUPS = PROJECT["dependency-groups"]
WRITTEN = [Requirement(entry) for entries in GROUPS.values() for entry in entries if isinstance(entry, str)]
ON_LINUX = [each for each in WRITTEN if not each.marker or each.marker.evaluate({"sys_platform": "linux"})]
PINS = {
    canonicalize_name(name): version
    for name, version in (line.split("==") for line in (ROOT / "constraints.txt").read_text().split())
}
# Their versions are dates, so a new year breaks nothing.
DATED = {"tzdata"}


def test_each_dependency_is_written_once():
    names = [canonicalize_name(requirement.name) for requirement in WRITTEN]
    assert {name for name in names if names.count(name) > 1} == set()


@pytest.mark.parametrize("requirement", ON_LINUX, ids=str)
def test_a_dependency_is_pinned_and_stays_below_its_next_major_version(requirement):
    pin = PINS[canonicalize_name(requirement.name)]
    next_major = str(int(pin.split(".")[0]) + 1)
    assert pin in requirement.specifier
    assert requirement.name in DATED or next_major not in requirement.specifier


def test_the_package_with_its_kafka_extra_has_the_libraries_of_every_image():
    whole = set(resolve_dependency_groups(GROUPS, "package", "kafka"))
    assert all(set(resolve_dependency_groups(GROUPS, image)) <= whole for image in IMAGES)
    assert set(resolve_dependency_groups(GROUPS, "all")) == whole


def test_the_client_asks_for_the_same_versions_as_the_package():
    client = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]["dependencies"]
    assert set(map(Requirement, client)) <= set(WRITTEN)
