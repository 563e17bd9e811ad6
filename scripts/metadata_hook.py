"""Hatchling's hook that makes the dependency group `all` the package's dependencies, so that each is written once."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.dependency_groups import resolve_dependency_groups


class DependenciesFromGroups(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = tomllib.loads(Path(self.root, "pyproject.toml").read_text())
        metadata["dependencies"] = sorted(set(resolve_dependency_groups(project["dependency-groups"], "all")))
