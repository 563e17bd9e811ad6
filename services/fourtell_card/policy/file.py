"""A policy written as YAML or JSON."""

from pathlib import Path

from fourtell.card.v1.policy_pb2 import Policy
from fourtell.errors import InvalidInput
from fourtell.messages import from_json
from fourtell.validation import check
from fourtell.yaml_files import read_yaml


def read_policy(path: Path) -> Policy:
    """Its rules are checked later, against the features that are declared where it is used."""
    written = read_yaml(path)
    # The file's scalars are all text, and the protobuf parser takes no text for a flag.
    rules = written.get("rules") if isinstance(written, dict) else None
    for rule in rules if isinstance(rules, list) else ():
        if isinstance(rule, dict) and str(rule.get("monitor")).lower() in ("true", "false"):
            rule["monitor"] = rule["monitor"].lower() == "true"
    try:
        return check(from_json(written, Policy()))
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
