"""A TCP proxy on loopback that can move to another server, as a load balancer before a database does."""

import socket
import threading
from contextlib import ExitStack, contextmanager, suppress

from harness.processes import free_port


class Proxy:
    def __init__(self, target_port, sockets):
        self.port, self._sockets = free_port(), sockets
        self._route = (target_port, threading.Event())
        self._listener = sockets.enter_context(socket.create_server(("127.0.0.1", self.port)))
        sockets.callback(self._listener.shutdown, socket.SHUT_RDWR)
        # How many times clients have sent something.
        self.messages = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def move_to(self, target_port):
        """The connections so far stay open, and carry nothing more."""
        (_, is_frozen), self._route = self._route, (target_port, threading.Event())
        is_frozen.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._sockets.enter_context(self._listener.accept()[0])
                port, is_frozen = self._route
                server = self._sockets.enter_context(socket.create_connection(("127.0.0.1", port)))
                for ends in ((client, server, 1), (server, client, 0)):
                    threading.Thread(target=self._carry, args=[*ends, is_frozen], daemon=True).start()

    def _carry(self, source, target, count, is_frozen):
        with suppress(OSError):
            while (data := source.recv(65536)) and not is_frozen.is_set():
                self.messages += count
                target.sendall(data)
            if not is_frozen.is_set():
                target.shutdown(socket.SHUT_WR)


@contextmanager
def running_proxy(target_port):
    with ExitStack() as sockets:
        yield Proxy(target_port, sockets)
