"""A policy written as YAML or JSON."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from fourtell.card.v1.policy_pb2 import Policy
from fourtell.errors import InvalidInput
from fourtell.messages import check, from_json
from fourtell_card.policy.compiled import check_policy


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML would keep only the last of two `block` lists."""
        found = super().construct_mapping(node, deep)
        if len(found) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return found


def read_policy(path: Path) -> Policy:
    """Every scalar is read as text, so that an id such as 0042 is not turned into a number."""
    try:
        written = yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidInput(f"{path} is not YAML or JSON: {error}") from None
    try:
        policy = check(from_json(written, Policy()))
        check_policy(policy)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    return policy
