"""Hatchling's hook that takes the dependencies and the extras from dependency groups, so that each is written once."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.dependency_groups import resolve_dependency_groups


class DependenciesFromGroups(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        groups = tomllib.loads(Path(self.root, "pyproject.toml").read_text())["dependency-groups"]

        def requirements(group: str) -> list[str]:
            return sorted(set(resolve_dependency_groups(groups, group)))

        metadata["dependencies"] = requirements(self.config["dependencies"])
        metadata["optional-dependencies"] = {extra: requirements(extra) for extra in self.config["extras"]}
