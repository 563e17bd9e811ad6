"""Programs that .ci/deploy-tools installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.needs import ROOT, needs

FOLDER = Path(os.environ.get("FOURTELL_TEST_DEPLOY_TOOLS") or Path.home() / ".cache/fourtell/deploy-tools")
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], str(FOLDER / "bin")])


def program(name):
    needs(found := shutil.which(name, path=PATH), f"{name}; run .ci/deploy-tools")
    return found


def tool(name, *arguments, check=True, **options):
    done = subprocess.run(
        [program(name), *map(str, arguments)], capture_output=True, text=True, **{"cwd": ROOT} | options
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done
