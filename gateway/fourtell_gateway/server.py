"""Runs the gateway's process, from its start to a graceful stop."""

import logging
import math
import signal
import socket
import ssl
import time
from types import FrameType

import uvicorn

from fourtell.errors import SetupError
from fourtell.memory import trim_memory
from fourtell.settings import Settings
from fourtell_gateway.app import build_app


class _Server(uvicorn.Server):
    """Takes calls for a while after SIGTERM, while a load balancer learns of it, and then exits with 0."""

    drain_seconds = 0.0
    _stop_at = math.inf

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._stop_at = min(self._stop_at, time.monotonic() + (self.drain_seconds if sig == signal.SIGTERM else 0))

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or time.monotonic() >= self._stop_at


def run_gateway(settings: Settings, port: int) -> None:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(f"cannot listen on {settings.host}:{port}: {error.strerror}") from error
    config = uvicorn.Config(
        build_app(settings),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        ssl_ca_certs=str(settings.tls_ca) if settings.tls_mutual_http else None,
        ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_mutual_http else ssl.CERT_NONE,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=math.ceil(settings.grace_seconds),
    )
    server = _Server(config)
    server.drain_seconds = settings.drain_seconds
    logging.getLogger("fourtell.gateway").info("listening", extra={"address": f"{settings.host}:{port}"})
    trim_memory()
    server.run([listener])
