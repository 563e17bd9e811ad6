"""A real Triton server for this machine's CPU, in an environment of its own."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from fourtell.errors import SetupError
from fourtell.file_locks import file_lock
from fourtell.inference.tolerance import runtime_here
from fourtell.progress import note
from fourtell.settings import Settings
from fourtell.telemetry.tracing import otlp_http_url
from fourtell_cli.stack.children import LOOPBACK

# NVIDIA's wheel holds the server; its Python dependencies are not needed.
_SERVER = "nvidia-pytriton==0.7.0"
_ONNXRUNTIME = "1.32.0"
# With NumPy 2 the Python backend gives wrong or empty tensors.
_BACKEND_NEEDS = ("numpy==1.26.4", f"onnxruntime=={_ONNXRUNTIME}")
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def tls_options(settings: Settings) -> list[str]:
    if not settings.tls_cert:
        return []
    options = [
        "--grpc-use-ssl=true",
        f"--grpc-server-cert={settings.tls_cert}",
        f"--grpc-server-key={settings.tls_key}",
    ]
    return options + (
        ["--grpc-use-ssl-mutual=true", f"--grpc-root-cert={settings.tls_ca}"] if settings.tls_mutual else []
    )


class LocalTriton:
    def __init__(self, home: Path) -> None:
        self.folder = home / "triton"
        self._environment = self.folder / "env"
        self._root = self._environment / f"lib/python{_PYTHON}/site-packages/pytriton/tritonserver"

    def install(self) -> None:
        """Downloads only the first time. A cut-off attempt is begun again."""
        if sys.platform != "linux" or sys.version_info >= (3, 13):
            raise SetupError(
                f"Triton's wheel needs Linux and Python 3.11 or 3.12, and this is {platform.system()} with {_PYTHON}; "
                "run NVIDIA's image instead, and set FOURTELL_TRITON_URL"
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        finished, wanted = self._environment / "installed", " ".join((_PYTHON, _SERVER, *_BACKEND_NEEDS))
        with file_lock(self.folder / "install.lock"):
            if not finished.exists() or finished.read_text() != wanted:
                note(f"Installing Triton into {self._environment} (about 330 MB, once)")
                self._download()
                finished.write_text(wanted)
            backend = self._root / "backends/onnxruntime/model.py"
            backend.parent.mkdir(exist_ok=True)
            shutil.copyfile(Path(__file__).with_name("onnx_backend.py"), backend)

    def _download(self) -> None:
        pip = (self._environment / "bin/python", "-m", "pip", "install", "--disable-pip-version-check")
        steps = (
            (sys.executable, "-m", "venv", "--clear", self._environment),
            (*pip, "--no-deps", _SERVER),
            (*pip, *_BACKEND_NEEDS),
        )
        for step in steps:
            done = subprocess.run(step, capture_output=True, text=True)
            if done.returncode:
                raise SetupError(f"could not install Triton: {(done.stderr or done.stdout).strip()[-1000:]}")
        shutil.copy(
            self._root / f"python_backend_stubs/{_PYTHON}/triton_python_backend_stub", self._root / "backends/python"
        )

    def command(self, repository: Path, port: int, metrics_port: int, control: str = "poll") -> list[str]:
        """Triton asks for no key, so it takes new models from its folder, and not from whoever calls it."""
        command = [
            str(self._root / "bin/tritonserver"),
            # Decisions record this name, which tells a replay that the arithmetic is the same as in process.
            f"--id={runtime_here(_ONNXRUNTIME)} in triton",
            f"--model-repository={repository}",
            f"--backend-directory={self._root / 'backends'}",
            "--disable-auto-complete-config",
            f"--model-control-mode={control}",
            "--repository-poll-secs=1",
            "--allow-http=false",
            f"--grpc-address={LOOPBACK}",
            f"--grpc-port={port}",
            f"--metrics-address={LOOPBACK}",
            f"--metrics-port={metrics_port}",
            "--exit-timeout-secs=5",
            "--backend-config=python,stub-timeout-seconds=120",
        ]
        if url := otlp_http_url():
            # At rate 0 Triton traces exactly the calls that bring a `traceparent`.
            settings = ["mode=opentelemetry", "level=TIMESTAMPS", "rate=0", f"opentelemetry,url={url}"]
            settings += ["opentelemetry,resource=service.name=triton", "opentelemetry,bsp_schedule_delay=500"]
            command += [f"--trace-config={setting}" for setting in settings]
        return command

    def variables(self) -> dict[str, str]:
        """The backend finds its Python through PATH, and links to this one's library."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("FOURTELL_", "PYTHON"))}
        return kept | {
            "PATH": f"{self._environment / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
            "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        }
