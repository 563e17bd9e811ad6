import subprocess
import sys
from pathlib import Path

from harness.processes import KEY, stack


def test_generated_requests_find_no_server_error(tmp_path):
    """On a stack of its own, since an admin key's random calls change policies and lists."""
    with stack(tmp_path) as up:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{up.http.base_url}/openapi.json"]
        command += [f"--header=Authorization: Bearer {KEY}", "--checks=not_a_server_error", "--phases=examples,fuzzing"]
        command += ["--max-examples=12", "--generation-deterministic", "--no-shrink", "--suppress-health-check=all"]
        # The registry's routes are the same code for every signal.
        command += ["--exclude-path-regex=/v1/(ponzi|sentiment|sarcasm)/(.*-models?|get-key|list-reviews)$"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
