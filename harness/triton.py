"""A real Triton server, installed once for all test runs."""

import functools
import os
from contextlib import contextmanager
from pathlib import Path

import tritonclient.grpc
from tritonclient.utils import InferenceServerException

from fourtell.errors import SetupError
from fourtell_cli.stack.triton import LocalTriton
from harness.needs import needs, skip_if_quick
from harness.processes import free_port, running, wait_while_alive

_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fourtell-tests"


@functools.cache
def _problem_installing():
    try:
        LocalTriton(_HOME).install()
    except SetupError as error:
        return str(error)
    return None


def installed_triton():
    skip_if_quick()
    needs(not _problem_installing(), f"Triton ({_problem_installing()})")
    return LocalTriton(_HOME)


def lend_installation(home):
    """So that `up --triton` in this home has nothing to download."""
    (home / "triton").mkdir()
    (home / "triton/env").symlink_to(installed_triton().folder / "env")


@contextmanager
def running_triton(folder, port=None):
    """An empty server that takes models from its clients, as an operator's might. Gives its address."""
    server, port = installed_triton(), port or free_port()
    (folder / "models").mkdir(exist_ok=True)
    command = server.command(folder / "models", port, free_port(), "explicit")

    def live():
        try:
            with tritonclient.grpc.InferenceServerClient(f"127.0.0.1:{port}") as client:
                return client.is_server_live()
        except InferenceServerException:
            return False

    with running(command, server.variables(), folder / "triton.log") as process:
        wait_while_alive(process, folder / "triton.log", live, "Triton")
        yield f"127.0.0.1:{port}"
