"""A whole deployment as local processes, any of which can be stopped and started again."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import psutil

from harness.postgres import running_pgbouncer, running_postgres, running_standby, url_of
from harness.processes import (
    SIGNAL_NAMES,
    environment,
    fourtell,
    free_port,
    is_serving,
    send_signal,
    service,
    wait_for,
)
from harness.triton import running_triton

_DRAIN = {"FOURTELL_DRAIN_SECONDS": 0.5}


class Part:
    """A process that keeps its port. `start` takes the port, and any more variables."""

    def __init__(self, stack: ExitStack, start: Callable[..., AbstractContextManager]) -> None:
        self._stack, self._start, self.port = stack, start, free_port()
        self._should_run = False

    def start(self, **variables: object) -> None:
        self._stack.enter_context(self._start(port=self.port, **variables))
        self._should_run = True

    def _first_processes(self) -> list[psutil.Process]:
        found = []
        for child in psutil.Process().children():
            # A process that has ended has no command line.
            with suppress(psutil.NoSuchProcess):
                found += [child] if any(word.endswith(f"port={self.port}") for word in child.cmdline()) else []
        return found

    def processes(self) -> list[psutil.Process]:
        (parent,) = self._first_processes()
        return [parent, *parent.children(recursive=True)]

    def stop(self, number: int) -> None:
        """As Kubernetes does, it sends SIGTERM to the first process alone, and SIGKILL to all."""
        self._should_run = False
        (parent, *_) = processes = self.processes()
        send_signal([parent] if number == signal.SIGTERM else processes, number)
        wait_for(lambda: parent.status() == psutil.STATUS_ZOMBIE, "it to end")

    @contextmanager
    def supervised(self) -> Iterator[None]:
        """Starts it again if it ends by itself, as Kubernetes would."""
        is_over = threading.Event()

        def supervise() -> None:
            while not is_over.wait(1):
                # Asked twice, since a fault may stop it in between.
                if self._should_run and not self._first_processes() and self._should_run:
                    print(f"The process on port {self.port} has crashed, and is being started again.")
                    self.start()

        (thread := threading.Thread(target=supervise)).start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()


def _addresses(ports: Mapping[str, list[int]]) -> dict[str, str]:
    """A signal that is not listed gets an address where nothing listens."""
    every = {name: ports.get(name) or [free_port()] for name in SIGNAL_NAMES}
    return {
        f"FOURTELL_{name.upper()}_ADDRESS": "ipv4:" + ",".join(f"127.0.0.1:{port}" for port in own)
        for name, own in every.items()
    }


@contextmanager
def gateway(home: Path, services: Mapping[str, list[int]], port: int, **variables: object) -> Iterator[None]:
    def reaches_services() -> bool:
        ready = httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False, timeout=60).json()["services"]
        return all(ready[name] for name in services)

    with service("gateway", home, port=port, ready=False, **_DRAIN, **_addresses(services), **variables):
        wait_for(reaches_services, "the gateway")
        yield


class Deployment:
    """Two gateways, the four services, Triton, a primary with a synchronous standby, and PgBouncer.

    Every other replica goes through PgBouncer, and the rest list both servers, so each fault meets both ways in.
    """

    def __init__(self, stack: ExitStack, home: Path, replicas: int) -> None:
        """Card has two replicas, however few the others have."""
        self.home = home
        # A standby that is started later must outlast the services too.
        self._standbys = stack.enter_context(ExitStack())
        self.primary = stack.enter_context(running_postgres())
        self._name = self.primary.new_database_name()
        self.standby = stack.enter_context(running_standby(self.primary))
        self.pooler = stack.enter_context(running_pgbouncer(self.primary, pool_size=20))
        self.url = url_of(self._name, self.primary.port, self.standby.port)
        self.triton = Part(stack, partial(running_triton, home))

        self.services: dict[str, list[Part]] = {}
        for name in SIGNAL_NAMES:
            count = max(replicas, 2 if name == "card" else 1)
            is_pooled = [(len(self.replicas) + number) % 2 for number in range(count)]
            self.services[name] = [Part(stack, partial(self._service, name, pooled)) for pooled in is_pooled]
        self._ports = {name: [part.port for part in parts] for name, parts in self.services.items()}
        self.gateways = [Part(stack, partial(gateway, home, self._ports)) for _ in range(2)]
        for part in (self.triton, *self.replicas, *self.gateways):
            part.start()

    @property
    def replicas(self) -> list[Part]:
        return [part for parts in self.services.values() for part in parts]

    def _service(self, name: str, is_pooled: bool, port: int, **variables: object) -> AbstractContextManager:
        settings = {
            "FOURTELL_DATABASE_URL": url_of(self._name, self.pooler.port) if is_pooled else self.url,
            "FOURTELL_TRITON_URL": f"127.0.0.1:{self.triton.port}",
        }
        return service(name, self.home, port=port, **settings, **_DRAIN, **_addresses(self._ports), **variables)

    def variables_for(self, release: Path) -> dict[str, str]:
        """Those that make a process run the release in this folder."""
        return {"PYTHONPATH": f"{release}{os.pathsep}{environment(None)['PYTHONPATH']}"}

    def migrate(self, **variables: object) -> None:
        fourtell("store", "migrate", home=self.home, FOURTELL_DATABASE_URL=self.url, **variables)

    def promote(self) -> None:
        """What a failover manager does."""
        self.standby.promote()
        self.pooler.point_at(self.standby)
        self.primary, self.standby = self.standby, self.primary

    def replace_standby(self) -> None:
        """A new one takes the former primary's port."""
        self.standby = self._standbys.enter_context(running_standby(self.primary, self.standby.port))

    def wait_until_ready(self) -> float:
        """Gives the time at which the last replica was seen to be ready, or 0 if all were."""
        ready_time = 0.0
        for part in self.replicas:
            if not is_serving(part.port):
                wait_for(partial(is_serving, part.port), "every replica to be ready")
                ready_time = time.monotonic()
        return ready_time
