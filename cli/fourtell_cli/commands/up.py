"""`up`: the whole of Fourtell on this machine's loopback address."""

import json
import multiprocessing
import os
import shlex
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fourtell.errors import SetupError
from fourtell.files import secret_in
from fourtell.rpc.tls import check_tls, client_context
from fourtell.scopes import ADMIN
from fourtell.settings import FIRST_GRPC_PORT, HTTP_PORT, Settings, load
from fourtell_cli.signals import SIGNALS, bundle_for
from fourtell_cli.stack.children import LOOPBACK, Children, free_ports, require_free

app = typer.Typer()

_START_SECONDS = 180
_EXAMPLE = '{"card_id": "card-42", "amount": 42.5, "merchant": "Corner Shop", "category": "grocery_pos"}'


@app.command()
def up(
    home: Annotated[
        Path | None, typer.Option(file_okay=False, help="The home folder, in place of FOURTELL_HOME.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The gateway's port.")] = HTTP_PORT,
    grpc_port: Annotated[
        int, typer.Option(min=1, max=65536 - len(SIGNALS), help="The first of the services' consecutive gRPC ports.")
    ] = FIRST_GRPC_PORT,
    triton: Annotated[bool, typer.Option("--triton", help="Run the models on a real Triton server.")] = False,
    adapt: Annotated[bool, typer.Option("--adapt", help="Also run `fourtell adapt`.")] = False,
) -> None:
    """Run the four services and the gateway until Ctrl-C or SIGTERM."""
    if home:
        os.environ["FOURTELL_HOME"] = str(home)
    check_tls(settings := load(Settings))
    if triton and settings.triton_url:
        raise SetupError("--triton starts a server, and FOURTELL_TRITON_URL names another: use one of them")
    ports = {signal_name: grpc_port + offset for offset, signal_name in enumerate(SIGNALS)}
    if port in ports.values():
        raise SetupError(f"--port {port} is one of the {len(SIGNALS)} ports that begin at --grpc-port")
    for number, option in [(port, "--port"), *((number, "--grpc-port") for number in ports.values())]:
        require_free(number, option)
    # In a short-lived process, so that this one does not hold the SQL libraries for as long as it runs.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as helper:
        key_in_shell = helper.submit(_prepare_store, settings).result()

    shared = {
        f"FOURTELL_{signal_name.upper()}_ADDRESS": f"{LOOPBACK}:{number}" for signal_name, number in ports.items()
    }
    shared |= {"FOURTELL_HOST": LOOPBACK, "FOURTELL_HOME": str(settings.home)}
    ports["gateway"] = port
    with ExitStack() as cleanup, Children(settings.drain_seconds + settings.grace_seconds + 5) as children:
        metrics = {}
        if triton:
            repository, triton_port, metrics["triton"] = _start_triton(
                settings, children, cleanup, list(ports.values())
            )
            shared["FOURTELL_TRITON_REPOSITORY"] = str(repository)
            shared["FOURTELL_TRITON_URL"] = f"{LOOPBACK}:{triton_port}"
        metrics |= zip(ports, free_ports(len(ports), list(ports.values())), strict=True)
        # A signal only calls those after it, so it starts later and stops earlier.
        for name in (*reversed(list(SIGNALS)), "gateway"):
            serve = ["serve", name, f"--port={ports[name]}", f"--metrics-port={metrics[name]}"]
            children.start(name, [sys.executable, "-P", "-m", "fourtell_cli", *serve], os.environ | shared)
        if adapt:
            children.start("adapt", [sys.executable, "-P", "-m", "fourtell_cli", "adapt"], os.environ | shared)
        targets = [
            {"targets": [f"{LOOPBACK}:{number}"], "labels": {"process": name}} for name, number in metrics.items()
        ]
        (settings.home / "metrics-targets.json").write_text(json.dumps(targets))
        children.wait_until(_readiness_check(f"{_url(settings, port)}/readyz", "the services", settings))
        _print_addresses(settings, ports, metrics, shared.get("FOURTELL_TRITON_URL", settings.triton_url), key_in_shell)
        children.wait_until(lambda: False, poll_seconds=0.25)


def _prepare_store(settings: Settings) -> str:
    """Migrates, and adds the first key. Gives a shell expression for that key, so that it is never printed."""
    from fourtell.db.keys import KEY_PREFIX, Keys
    from fourtell.db.schema import open_database

    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = open_database(settings)
    path = settings.home / "api.key"
    if not settings.api_key:
        Keys(database).add(secret_in(path, KEY_PREFIX), path.name, scopes=[ADMIN])
    database.engine.dispose()
    return "$FOURTELL_API_KEY" if settings.api_key else f"$(cat {shlex.quote(str(path))})"


def _start_triton(
    settings: Settings, children: Children, cleanup: ExitStack, taken: list[int]
) -> tuple[Path, int, int]:
    from fourtell.inference.repository import TritonModel, write_repository
    from fourtell_cli.stack.triton import LocalTriton, tls_options

    server = LocalTriton(settings.home)
    server.install()
    repository = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="models-", dir=server.folder)))
    models = [TritonModel(bundle_for(signal_name), threads=settings.inference_threads) for signal_name in SIGNALS]
    write_repository(models, repository)
    port, metrics_port = free_ports(2, taken)
    with (server.folder / "server.log").open("wb") as log:
        children.start(
            "triton", server.command(repository, port, metrics_port) + tls_options(settings), server.variables(), log
        )
    # Triton opens its ports once the models have loaded.
    children.wait_until(_readiness_check(f"http://{LOOPBACK}:{metrics_port}/metrics", "Triton", settings))
    return repository, port, metrics_port


def _url(settings: Settings, port: int) -> str:
    return f"{'https' if settings.uses_tls else 'http'}://{LOOPBACK}:{port}"


def _readiness_check(url: str, what: str, settings: Settings) -> Callable[[], bool]:
    """Whether the URL answers. The check raises once it has been failing for too long."""
    deadline = time.monotonic() + _START_SECONDS
    without_proxy = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=client_context(settings))
    )

    def check() -> bool:
        try:
            without_proxy.open(url, timeout=5).close()
        except OSError:
            if time.monotonic() > deadline:
                raise SetupError(f"{what} did not become ready in {_START_SECONDS} s; the log says why") from None
            return False
        return True

    return check


def _print_addresses(
    settings: Settings, ports: dict[str, int], metrics: dict[str, int], triton_url: str | None, key: str
) -> None:
    url = _url(settings, ports["gateway"])
    lines = ["", "Fourtell is ready. Ctrl-C stops it.", ""]
    for name in ("gateway", *SIGNALS):
        address = url if name == "gateway" else f"gRPC {LOOPBACK}:{ports[name]}"
        lines.append(f"  {name:<10} {address:<23} metrics http://{LOOPBACK}:{metrics[name]}/metrics")
    lines += [
        f"  inference  {f'Triton at {triton_url}' if triton_url else 'in process'}",
        f"  home       {settings.home}",
        f"  console    {url}/console/  (sign in with {key})",
        f"  API docs   {url}/docs",
        "",
        f"""curl {url}/v1/card/score -H "Authorization: Bearer {key}" -d '{_EXAMPLE}'""",
    ]
    print("\n".join(lines), flush=True)
