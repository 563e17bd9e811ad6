"""Installs and starts the peers, each in an environment of its own."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from fourtell_cli.signals import bundle_for
from harness.processes import free_port, running, wait_while_alive

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fourtell/bench"
_XGBOOST, _WEB = f"xgboost-cpu=={version('xgboost-cpu')}", ["fastapi", "uvicorn", "uvloop", "httptools"]
_CPU_TORCH = ["--no-deps", f"torch=={version('torch').split('+')[0]}"]
_STEPS = {
    "mlserver": [["mlserver==1.7.1", _XGBOOST, "scikit-learn"], ["--no-deps", "mlserver-xgboost==1.7.1"]],
    "card_fastapi": [[*_WEB, _XGBOOST]],
    "card_feast": [[*_WEB, _XGBOOST, "feast==0.69.*"]],
    "text_fastapi": [[*_WEB, "torch", f"transformers=={version('transformers')}"]],
}


def installed(peer: str) -> Path:
    """Its environment's programs."""
    programs = CACHE / peer / "bin"
    if not (programs / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", programs.parent], check=True)
        pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet", "--no-compile"]
        if peer == "text_fastapi" and subprocess.run([*pip, "--no-index", *_CPU_TORCH], capture_output=True).returncode:
            subprocess.run([*pip, "--index-url=https://download.pytorch.org/whl/cpu", *_CPU_TORCH], check=True)
        for step in _STEPS[peer]:
            # pip's resolver gives up on MLServer.
            subprocess.run(
                [
                    sys.executable,
                    "-m",
                    "uv",
                    "pip",
                    "install",
                    "--quiet",
                    "--system-certs",
                    "--python",
                    programs / "python",
                    *step,
                ],
                check=True,
            )
        (programs / "installed").touch()
    return programs


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def peer_server(peer: str, scratch: Path) -> Iterator[tuple[subprocess.Popen, int]]:
    programs, port, booster = installed(peer), free_port(), bundle_for("card").path / "booster.json"
    (folder := scratch / peer).mkdir()
    command = [
        programs / "uvicorn",
        f"{peer}:app",
        f"--port={port}",
        "--no-access-log",
        f"--app-dir={Path(__file__).with_name('peers')}",
    ]
    variables = {"BOOSTER": str(booster)} | ({} if peer == "text_fastapi" else {"OMP_NUM_THREADS": "1"})
    if peer == "mlserver":
        shutil.copy(booster, folder / "model.json")
        ports = {"grpc_port": port, "http_port": free_port(), "metrics_port": free_port()}
        (folder / "settings.json").write_text(
            json.dumps({"host": "127.0.0.1", "parallel_workers": 0, "debug": False} | ports)
        )
        (folder / "model-settings.json").write_text(
            json.dumps({"name": "card", "implementation": "mlserver_xgboost.XGBoostModel"})
        )
        command = [programs / "mlserver", "start", folder]
    with running(command, os.environ | variables, log := folder / "log") as process:
        wait_while_alive(
            process, log, lambda: _listens(port) and (peer != "mlserver" or "Loaded model" in log.read_text()), peer
        )
        yield process, port
