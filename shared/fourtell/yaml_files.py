"""Reads a user's YAML or JSON file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from fourtell.errors import InvalidInput


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML would keep only the last of two equal keys."""
        found = super().construct_mapping(node, deep)
        if len(found) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return found


def read_yaml(path: Path) -> Any:
    """Every scalar is read as text, so that an id such as 0042 is not turned into a number."""
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidInput(f"{path} is not YAML or JSON: {error}") from None
