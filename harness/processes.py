"""Real Fourtell processes."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import grpc
import httpx
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fourtell.rpc.channels import CHANNEL_OPTIONS
from fourtell.signal import installed_signals
from harness.images import confining_variables
from harness.needs import skip_if_quick

SIGNAL_NAMES = tuple(installed_signals())
KEY = "ft_a-key-for-tests"
AUTHORISED = (("authorization", f"Bearer {KEY}"),)
COMMAND = [sys.executable, "-m", "fourtell_cli"]
_handed_out = set()
# Parallel test runners each have their own ports, since one is chosen some time before it is listened on.
_RUNNER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = range(12_000 + 2_250 * (_RUNNER % 8), 14_200 + 2_250 * (_RUNNER % 8))


def free_port(count=1):
    """The first of `count` free ports in a row, below those that the system gives to outgoing connections."""
    while True:
        first = random.SystemRandom().choice(_OWN_PORTS)
        ports = set(range(first, first + count))
        try:
            with ExitStack() as listeners:
                for port in ports:
                    listeners.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError:
            continue
        if not ports & _handed_out:
            _handed_out.update(ports)
            return first


def wait_for(reached, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := reached()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def environment(home, **variables):
    skip_if_quick()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("FOURTELL_", "OTEL_"))}
    ours = {"FOURTELL_HOME": home, "FOURTELL_API_KEY": KEY, "TZ": "America/Los_Angeles"} | variables
    return inherited | confining_variables() | {name: str(value) for name, value in ours.items() if value is not None}


def fourtell(*arguments, home, check=True, **variables):
    """Run a command to its end."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], env=environment(home, **variables), capture_output=True, text=True
    )
    assert done.returncode == 0 or not check, done.stderr
    return done


@contextmanager
def running(command, env, log):
    with log.open("wb") as file:
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=file, stderr=file, cwd=log.parent)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(40)
        finally:
            process.kill()


def send_signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@contextmanager
def frozen(processes):
    """Their sockets stay open, and the kernel goes on acknowledging what is sent to them."""
    send_signal(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        send_signal(processes, signal.SIGCONT)


def channel_to(port):
    return grpc.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS)


def stub_for(signal_name, port):
    stubs = import_module(f"fourtell.{signal_name}.v1.{signal_name}_pb2_grpc")
    return getattr(stubs, f"{signal_name.capitalize()}ServiceStub")(channel_to(port))


def is_serving(port):
    try:
        with channel_to(port) as channel:
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
    except grpc.RpcError:
        return False
    return reply.status == health_pb2.HealthCheckResponse.SERVING


def wait_while_alive(process, log, reached, what):
    def check():
        assert process.poll() is None, log.read_text()
        return reached()

    return wait_for(check, what)


@dataclass
class Service:
    process: subprocess.Popen
    port: int
    stub: object
    log: Path


@contextmanager
def service(signal_name, home, *arguments, ready=True, port=None, **variables):
    """`fourtell serve SIGNAL`."""
    port = port or free_port()
    log = home / f"{signal_name}-{port}.log"
    command = [*COMMAND, "serve", signal_name, f"--port={port}", "--metrics-port=0", *arguments]
    with running(command, environment(home, **variables), log) as process:
        wait_while_alive(
            process, log, lambda: is_serving(port) if ready else "listening" in log.read_text(), signal_name
        )
        yield Service(process, port, signal_name in SIGNAL_NAMES and stub_for(signal_name, port), log)


def gateway_for(signal_name, port, home):
    """A gateway that finds this one service, and nothing at the others' addresses."""
    ports = {name: port if name == signal_name else free_port() for name in SIGNAL_NAMES}
    addresses = {f"FOURTELL_{name.upper()}_ADDRESS": f"127.0.0.1:{each}" for name, each in ports.items()}
    return service("gateway", home, ready=False, **addresses)


@dataclass
class Stack:
    process: subprocess.Popen
    home: Path
    http: httpx.Client
    grpc_port: int
    log: Path
    database_url: str

    def stub(self, signal_name):
        return stub_for(signal_name, self.grpc_port + SIGNAL_NAMES.index(signal_name))

    def call(self, route, body):
        """POST to /v1/ROUTE, which must succeed."""
        reply = self.http.post(f"/v1/{route}", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()


def http_client(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=dict(AUTHORISED), timeout=120, trust_env=False)


@contextmanager
def stack(home, *arguments, command=COMMAND, **variables):
    """`fourtell up`, with a spare gRPC port for a signal that a test adds."""
    port, grpc_port, log = free_port(), free_port(len(SIGNAL_NAMES) + 1), home / "up.log"
    command = [*command, "up", f"--home={home}", f"--port={port}", f"--grpc-port={grpc_port}", *arguments]
    database_url = variables.get("FOURTELL_DATABASE_URL") or f"sqlite:///{home}/fourtell.db"
    with running(command, environment(None, **variables), log) as process, http_client(port) as http:
        wait_while_alive(process, log, lambda: "\ncurl " in log.read_text(), "fourtell up")
        yield Stack(process, home, http, grpc_port, log, database_url)
