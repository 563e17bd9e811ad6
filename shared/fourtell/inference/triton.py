"""Inference on a Triton server, over gRPC, with tensors as raw bytes."""

import time
from typing import Any

import grpc
import numpy as np
import orjson
from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import np_to_triton_dtype

from fourtell.errors import DeadlineExceeded, Unavailable
from fourtell.inference.base import HALF_PRECISION, Tensors
from fourtell.inference.bundle import GRAPH, Bundle
from fourtell.inference.repository import TritonModel, write_repository
from fourtell.rpc.channels import KEEP_ALIVE_OPTIONS, channel_with
from fourtell.settings import Settings
from fourtell.telemetry.stages import seconds_left
from fourtell.telemetry.tracing import outgoing

_INFER_SECONDS, _LOAD_SECONDS = 30.0, 120.0
# The server may be upgraded under a running service, so it is asked for its version this often.
_RUNTIME_SECONDS = 10.0
# Calls go to each replica in turn, so this many answers in a row speak for them all.
_REPLICAS_ASKED = 8
_TOO_LATE = "Triton did not answer before the deadline"


def triton_stub(settings: Settings) -> Any:
    address = str(settings.triton_url).removeprefix("grpc://").removeprefix("http://")
    # A Triton with its default settings hangs up on a client that pings so often.
    channel = channel_with(settings, address, KEEP_ALIVE_OPTIONS if settings.triton_follows else [])
    return service_pb2_grpc.GRPCInferenceServiceStub(channel)


class TritonInference:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._served, self._settings, self._stub = (
            TritonModel.of(bundle, settings.triton_gpu, settings.inference_threads),
            settings,
            triton_stub(settings),
        )
        self.name = HALF_PRECISION if self._served.is_half else "triton"
        self.runtime, self._runtime_known_until = "", 0.0
        self._has_served = False
        self._late_calls: set[grpc.Future] = set()

    def prepare(self) -> None:
        """Give the bundle to a server that lacks it: in the folder that it polls, or else by its explicit mode."""
        name = self._served.name
        try:
            if self._is_ready():
                return
            if self._settings.triton_repository:
                write_repository([self._served], self._settings.triton_repository)
            elif not self._settings.triton_follows:
                config = orjson.dumps(MessageToDict(self._served.config(), preserving_proto_field_name=True)).decode()
                files = {"config": {"string_param": config}, f"file:1/{GRAPH}": {"bytes_param": self._served.graph()}}
                self._stub.RepositoryModelLoad(
                    service_pb2.RepositoryModelLoadRequest(model_name=name, parameters=files), timeout=_LOAD_SECONDS
                )
            deadline = time.monotonic() + _LOAD_SECONDS
            while not self._is_ready():
                if time.monotonic() > deadline:
                    raise Unavailable(f"Triton has not loaded {name}; its log says why")
                time.sleep(0.1)
        except grpc.RpcError as error:
            raise Unavailable(f"Triton cannot serve {name}: {error.details()}") from error

    def _is_ready(self) -> bool:
        request, asks = (
            service_pb2.ModelReadyRequest(name=self._served.name),
            1 if self._has_served else _REPLICAS_ASKED,
        )
        self._has_served = all(self._stub.ModelReady(request, timeout=2.0).ready for _ in range(asks))
        return self._has_served

    def _ask_runtime(self, timeout: float) -> None:
        """Triton does not say which ONNX Runtime it has, but each of NVIDIA's releases has just one."""
        server = self._stub.ServerMetadata(service_pb2.ServerMetadataRequest(), timeout=timeout)
        self.runtime, self._runtime_known_until = f"{server.name} {server.version}", time.monotonic() + _RUNTIME_SECONDS

    def run(self, inputs: Tensors) -> np.ndarray:
        request = service_pb2.ModelInferRequest(model_name=self._served.name)
        for name, values in inputs.items():
            request.inputs.add(name=name, datatype=np_to_triton_dtype(values.dtype), shape=values.shape)
            request.raw_input_contents.append(values.tobytes())
        # Triton traces every call that has a traceparent, even one that is marked as not sampled.
        headers = tuple(outgoing().items()) if trace.get_current_span().is_recording() else None
        timeout = seconds_left(_INFER_SECONDS)
        try:
            if time.monotonic() > self._runtime_known_until:
                self._ask_runtime(timeout)
                timeout = seconds_left(_INFER_SECONDS)
            reply = self._infer(request, headers, timeout)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED and timeout < _INFER_SECONDS:
                raise DeadlineExceeded(_TOO_LATE) from error
            raise Unavailable(f"Triton could not run the model ({error.code().name})") from error
        return np.frombuffer(reply.raw_output_contents[0], np.float32).reshape(reply.outputs[0].shape)

    def _infer(self, request: Any, headers: Any, timeout: float) -> Any:
        """A late call is left to finish, since cancelling one is the likely cause of a crash seen in Triton 2.51."""
        call = self._stub.ModelInfer.future(request, metadata=headers, timeout=_INFER_SECONDS)
        try:
            return call.result(timeout if timeout < _INFER_SECONDS else None)
        except grpc.FutureTimeoutError:
            # gRPC would cancel a call that nothing refers to.
            self._late_calls.add(call)
            call.add_done_callback(self._late_calls.discard)
            raise DeadlineExceeded(_TOO_LATE) from None
