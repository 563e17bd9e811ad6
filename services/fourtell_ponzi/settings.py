"""`FOURTELL_PONZI_*` environment variables."""

import re

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.settings import SecretUrl


class PonziSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOURTELL_PONZI_", env_ignore_empty=True, use_attribute_docstrings=True
    )

    nodes: dict[str, SecretUrl] = {}
    """Each chain's name and the URL of its node, as JSON: `{"ethereum": "https://node.example/KEY"}`. The first chain
    is the default."""
    node_timeout_seconds: PositiveFloat = 3.0
    """How long a node may take to answer while a contract is being scored."""
    trace_timeout_seconds: PositiveFloat = 60.0
    """How long a node may take to give `watch` a block, its trace or its logs."""
    webhook_url: SecretUrl | None = None
    """Where `watch` posts alerts. Without it, they are printed and wait in the store."""
    webhook_secret: SecretStr | None = None
    """The secret with which `watch` signs each alert, in the header `Fourtell-Signature`."""
    poll_seconds: PositiveFloat = 2.0
    """How often `watch` asks the node for new blocks."""
    confirmations: NonNegativeInt = 0
    """How many blocks `watch` stays behind the head of the chain."""
    blocks_remembered: PositiveInt = 256
    """The deepest reorganisation of the chain that `watch` can undo in full."""

    @field_validator("nodes")
    @classmethod
    def _named_urls(cls, nodes: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in nodes):
            raise ValueError('must look like {"ethereum": "https://..."}')
        return {name.lower(): url for name, url in nodes.items()}
