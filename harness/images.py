"""The images of deploy/Dockerfile: which process runs in each, and which libraries it has."""

import json
import tomllib
from functools import cache
from importlib import metadata

from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.confined.sitecustomize import COMMANDS
from harness.needs import ROOT

IMAGES = (*COMMANDS, "all")


def _distributions_for(requirements):
    """The installed distributions that these requirements bring, directly or not."""
    seen, waiting = set(), [(Requirement(text), "") for text in requirements]
    while waiting:
        requirement, asked_by_extra = waiting.pop()
        if requirement.marker and not requirement.marker.evaluate({"extra": asked_by_extra}):
            continue
        for extra in ("", *requirement.extras):
            if (key := (canonicalize_name(requirement.name), extra)) not in seen:
                seen.add(key)
                waiting += [(Requirement(text), extra) for text in metadata.requires(requirement.name) or ()]
    return {name for name, _ in seen}


@cache
def missing_modules():
    """For each image, the top-level modules that are installed here and are not in it."""
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    providers = {
        module: set(map(canonicalize_name, names)) for module, names in metadata.packages_distributions().items()
    }
    missing = {}
    for image in IMAGES:
        present = {"fourtell", *_distributions_for(resolve_dependency_groups(groups, image))}
        missing[image] = sorted(module for module, names in providers.items() if not names & present)
    return missing


def confining_variables():
    """With these, a Fourtell process can import only what its image holds."""
    return {"PYTHONPATH": str(ROOT / "harness/confined"), "IMAGES_LACK": json.dumps(missing_modules())}
