"""`FOURTELL_*` environment variables."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.errors import SetupError
from fourtell.signal import installed_signals

FIRST_GRPC_PORT = 50051
HTTP_PORT = 8080

S = TypeVar("S", bound=BaseSettings)


def _http_url(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", url.get_secret_value()):
        raise ValueError("must begin with http:// or https://")
    return url


# An HTTP URL, which may have a key in it.
SecretUrl = Annotated[SecretStr, AfterValidator(_http_url)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOURTELL_", env_ignore_empty=True)

    # Holds the SQLite database, the secrets that `up` makes, and Triton.
    home: Path = Field(default_factory=lambda: Path.home() / ".fourtell")
    # A PostgreSQL or SQLite URL. Unset, a SQLite file in the home folder.
    database_url: SecretStr | None = None
    # host:port of a Triton server's gRPC endpoint. Unset, models run in process.
    triton_url: str | None = None
    # A model repository that this server polls. Unset, new models are sent to it, which needs its explicit mode.
    triton_repository: Path | None = None
    # Each Triton replica has `fourtell triton repository --follow` beside it, and is only waited for.
    triton_follows: bool = False
    # Triton has a GPU: networks run there, and text models in half precision.
    triton_gpu: bool = False
    # With these, every hop is TLS. One certificate serves this process as a server and as a client.
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None
    # Whether callers must show a certificate from that authority: to the services, and to the gateway.
    tls_mutual: bool = False
    tls_mutual_http: bool = False
    # A link to the operator's tracing tool, with {trace_id} in it, for the console.
    trace_url: str = Field("", pattern=r"^(https?://.*\{trace_id\}.*)?$")
    # The gateway that commands go through. Unset, they work straight on the store.
    url: str | None = None
    # A key that servers add to the store when they start, and that commands send.
    api_key: SecretStr | None = None
    # The secret behind the hashes of stored ids. Unset, the file `hash.key` in the home folder.
    hash_key: SecretStr | None = Field(None, min_length=32)
    # The address that `serve` listens on.
    host: str = "127.0.0.1"
    # For a call that sets no deadline of its own.
    timeout_seconds: PositiveFloat = 60.0
    # The most worker processes of one service. Unset, one for each core that it may use, up to 8.
    workers: PositiveInt | None = None
    # A key's calls are refused while this many batches' worth of its work is waiting.
    queue_batches: PositiveInt = 512
    # gRPC cancels new calls while this many have arrived that the service has had no time to read.
    unread_calls: int = Field(2000, ge=16, le=100_000)
    # After SIGTERM: how long to go on taking calls while not ready, then how long running calls may take.
    drain_seconds: float = Field(0.0, ge=0)
    grace_seconds: PositiveFloat = 10.0
    # Connections are retired at this age, which makes clients look for new replicas.
    connection_seconds: PositiveFloat = 60.0
    # How often the drift and quality metrics are worked out.
    quality_seconds: PositiveFloat = 60.0
    # Threads for each model, in process or on Triton.
    inference_threads: PositiveInt = 1
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.upper()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @model_validator(mode="after")
    def _whole_tls(self) -> "Settings":
        if bool(self.tls_cert) != bool(self.tls_key):
            raise SetupError("FOURTELL_TLS_CERT and FOURTELL_TLS_KEY go together")
        if (self.tls_mutual or self.tls_mutual_http) and not (self.tls_ca and self.tls_cert):
            raise SetupError("mutual TLS needs FOURTELL_TLS_CA, FOURTELL_TLS_CERT and FOURTELL_TLS_KEY")
        return self

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls_cert or self.tls_ca)

    @property
    def database_file(self) -> Path:
        """The store, unless a URL names another."""
        return self.home / "fourtell.db"

    def address_of(self, signal_name: str) -> str:
        """`FOURTELL_<SIGNAL>_ADDRESS`: where another process finds that service."""
        default = f"127.0.0.1:{installed_signals()[signal_name].port}"
        return os.environ.get(f"FOURTELL_{signal_name.upper()}_ADDRESS") or default

    def model_of(self, signal_name: str) -> Path | None:
        """`FOURTELL_<SIGNAL>_MODEL`: the bundle to use in place of the starter."""
        path = os.environ.get(f"FOURTELL_{signal_name.upper()}_MODEL")
        return Path(path) if path else None


def load(kind: type[S]) -> S:
    """Read settings from the environment. An error names the variable and never repeats its value."""
    try:
        return kind()
    except ValidationError as error:
        problem = error.errors()[0]
        variable = f"{kind.model_config.get('env_prefix')}{problem['loc'][0]}".upper()
        raise SetupError(f"{variable}: {problem['msg']}") from None
    except ValueError as error:
        raise SetupError(f"a FOURTELL_ variable is not valid JSON: {error}") from None
