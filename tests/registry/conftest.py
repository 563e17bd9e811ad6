import json
import shutil

import pytest

from fourtell_cli.signals import bundle_for


@pytest.fixture
def variant(tmp_path):
    """Makes a copy of a starter whose log-odds are moved by `shift`, and whose classes may be swapped."""

    def make(domain, shift=1.0, reverse=False):
        folder = shutil.copytree(bundle_for(domain).path, tmp_path / f"{domain}-{shift}-{reverse}")
        manifest = json.loads((folder / "manifest.json").read_text())
        bias = (manifest["calibration"]["bias"] * len(manifest["labels"]))[: len(manifest["labels"])]
        manifest["calibration"]["bias"] = [*bias[:-1], bias[-1] + shift]
        manifest["labels"] = manifest["labels"][::-1] if reverse else manifest["labels"]
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return bundle_for(domain, folder)

    return make
