"""`FOURTELL_PONZI_*` environment variables."""

import re

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.settings import SecretUrl


class PonziSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_PONZI_", env_ignore_empty=True)

    # JSON, from a chain's name to its node's URL. The first is the default. URLs often hold a key.
    nodes: dict[str, SecretUrl] = {}
    node_timeout_seconds: PositiveFloat = 3.0
    # For the blocks, traces and logs that `fourtell watch` reads.
    trace_timeout_seconds: PositiveFloat = 60.0
    # Where `fourtell watch` posts alerts, and a key to sign them with.
    webhook_url: SecretUrl | None = None
    webhook_secret: SecretStr | None = None
    poll_seconds: PositiveFloat = 2.0
    # How many blocks `fourtell watch` stays behind the head, and how deep a reorganisation it can undo.
    confirmations: NonNegativeInt = 0
    blocks_remembered: PositiveInt = 256

    @field_validator("nodes")
    @classmethod
    def _named_urls(cls, nodes: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in nodes):
            raise ValueError('must look like {"ethereum": "https://..."}')
        return {name.lower(): url for name, url in nodes.items()}
