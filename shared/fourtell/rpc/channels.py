"""Opens gRPC channels, with the options for balancing, keep-alive and TLS."""

import json
from typing import Any

import grpc

from fourtell.rpc.tls import channel_credentials
from fourtell.settings import Settings

CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    # Spread calls over every address that the target's name resolves to.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # gRPC's own back-off grows to two minutes, long after a restarted peer is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    # These are calls inside the deployment, and carry keys.
    ("grpc.enable_http_proxy", 0),
]
# A frozen peer keeps its connection open. Unanswered pings take it out of the rotation.
KEEP_ALIVE_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
]
# A server that is stopping cancels the calls that have reached it and that it has not begun, so these are sent again.
_RETRY = {
    "maxAttempts": 5,
    "initialBackoff": "0.02s",
    "maxBackoff": "0.2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["CANCELLED"],
}
SERVICE_CONFIG = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY}]})


def channel_with(settings: Settings, address: str, options: list[tuple[str, int | str]], kind: Any = grpc) -> Any:
    """`kind` is `grpc` or `grpc.aio`."""
    if credentials := channel_credentials(settings):
        return kind.secure_channel(address, credentials, CHANNEL_OPTIONS + options)
    return kind.insecure_channel(address, CHANNEL_OPTIONS + options)


def open_channel(settings: Settings, address: str, kind: Any = grpc) -> Any:
    """A channel to one of our own services."""
    return channel_with(settings, address, [*KEEP_ALIVE_OPTIONS, ("grpc.service_config", SERVICE_CONFIG)], kind)
