"""What each image holds. test_as_rendered.py runs them as the chart does."""

import json
import subprocess

import pytest

from harness.images import IMAGES, missing_modules
from harness.processes import KEY, SIGNAL_NAMES, fourtell, free_port, http_client, running, wait_while_alive
from harness.samples import PROBABILITY, samples
from tests.deploy.podman import image_name, run_command

STARTERS = {name: [name] for name in SIGNAL_NAMES}
STARTERS |= {"adapt": ["sentiment"], "ingest": ["sentiment"], "store": SIGNAL_NAMES, "all": SIGNAL_NAMES}
INVENTORY = """
import json, os, pkgutil, shutil, sysconfig
from fourtell.signal import installed_signals
print(json.dumps({
    "user": os.getuid(),
    "compilers": [name for name in ("cc", "cargo") if shutil.which(name)],
    "starters": [name for name, signal in installed_signals().items() if signal.starter.exists()],
    "modules": [module.name for module in pkgutil.iter_modules([sysconfig.get_path("purelib")])],
}))
"""


@pytest.mark.parametrize("image", IMAGES)
def test_an_image_holds_only_what_its_process_needs(images, image):
    command = run_command(image_name(image), ["-c", INVENTORY], ["--entrypoint=python"])
    held = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert (held["user"], held["compilers"]) == (10001, [])
    assert held["starters"] == list(STARTERS.get(image, []))
    assert set(held["modules"]) & set(missing_modules()[image]) == set()


def test_the_whole_image_runs_everything(images, tmp_path):
    port, grpc_port, log = free_port(), free_port(len(SIGNAL_NAMES)), tmp_path / "up.log"
    options = ["--read-only", "--tmpfs=/tmp", "--cap-drop=ALL", f"--env=FOURTELL_API_KEY={KEY}"]
    arguments = ["up", "--home=/tmp/fourtell", f"--port={port}", f"--grpc-port={grpc_port}"]
    with running(run_command(image_name("all"), arguments, options), None, log) as process, http_client(port) as http:
        wait_while_alive(process, log, lambda: "\ncurl " in log.read_text(), "fourtell up")
        for signal_name in SIGNAL_NAMES:
            reply = http.post(f"/v1/{signal_name}/score", json=samples(signal_name)[0])
            assert PROBABILITY[signal_name] in reply.json()


def test_a_command_names_the_library_that_an_image_lacks(tmp_path):
    """This also shows that the tests' processes are confined to their images' libraries."""
    (tmp_path / "rows.jsonl").write_text(json.dumps(samples("sarcasm")[0]))
    refused = fourtell("score", "sarcasm", tmp_path / "rows.jsonl", home=tmp_path, check=False, IMAGE_IN_USE="sarcasm")
    assert "needs the library polars" in refused.stderr
    assert {"numpy", "polars", "scipy", "sqlalchemy"} <= set(missing_modules()["gateway"])
