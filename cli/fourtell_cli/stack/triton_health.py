"""gRPC health for a Triton pod, which the sidecar serves. Triton's own health does not fit a shared repository.

Its strict readiness fails while any model is loading, and for good once one has failed, so that one bad candidate
would take every replica out of service. Without strictness it is ready with no model at all.
"""

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from fourtell.errors import SetupError
from fourtell.rpc.channels import channel_with
from fourtell.settings import Settings

_log = logging.getLogger("fourtell.repository")
_SECONDS = 2.0
_Status = health_pb2.HealthCheckResponse


class TritonHealth:
    def __init__(self, settings: Settings, triton_port: int, health_port: int) -> None:
        # This replica is reached on loopback, but its certificate has the name that the services call it by.
        name = urlsplit("//" + (settings.triton_url or "localhost").rpartition("/")[2]).hostname
        channel = channel_with(settings, f"127.0.0.1:{triton_port}", [("grpc.ssl_target_name_override", str(name))])
        self._triton = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        self._last_loaded: dict[str, str] = {}
        self._missing: list[str] = []
        self._health, self._server = health.HealthServicer(), grpc.server(ThreadPoolExecutor(1))
        self._health.set("", _Status.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        try:
            self._server.add_insecure_port(f"{host}:{health_port}")
        except RuntimeError as error:
            raise SetupError(f"cannot listen on {host}:{health_port}: is the port in use?") from error
        self._server.start()

    def update(self, active_models: Mapping[str, str]) -> None:
        """Takes each signal's active model, by its name on Triton. The pod is ready if it can serve every signal."""
        missing = [model for signal_name, model in active_models.items() if not self._serves(signal_name, model)]
        self._health.set("", _Status.NOT_SERVING if missing else _Status.SERVING)
        if missing and missing != self._missing:
            _log.warning("not ready: Triton has not loaded %s", ", ".join(missing))
        self._missing = missing

    def close(self) -> None:
        self._server.stop(None)

    def _serves(self, signal_name: str, active_model: str) -> bool:
        """After a promotion, the services stay on the model before it until Triton has loaded the new one."""
        if self._is_loaded(active_model):
            self._last_loaded[signal_name] = active_model
            return True
        earlier = self._last_loaded.get(signal_name, active_model)
        return earlier != active_model and self._is_loaded(earlier)

    def _is_loaded(self, model: str) -> bool:
        try:
            return self._triton.ModelReady(service_pb2.ModelReadyRequest(name=model), timeout=_SECONDS).ready
        except grpc.RpcError:
            return False
