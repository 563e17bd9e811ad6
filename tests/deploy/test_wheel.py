import json
import subprocess
import sys

from harness.needs import ROOT
from harness.processes import SIGNAL_NAMES, environment, stack
from harness.samples import PROBABILITY, samples


def test_the_wheel_serves_and_scores_in_an_empty_environment(tmp_path):
    def run(*command, check=True):
        done = subprocess.run(
            list(map(str, command)), cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    programs = tmp_path / "env/bin"
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(programs / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", *tmp_path.glob("*.whl"))
    assert "No module named 'torch'" in run(programs / "python", "-c", "import torch", check=False).stderr
    starters = (tmp_path / "env").glob("lib/*/site-packages/fourtell_*/starter/*")
    assert sum(path.stat().st_size for path in starters) < 75e6

    with stack(tmp_path, command=[programs / "fourtell"]) as up:
        for signal_name in SIGNAL_NAMES:
            (tmp_path / "rows.jsonl").write_text(json.dumps(samples(signal_name)[0]))
            from_file = json.loads(
                run(programs / "fourtell", "score", signal_name, "rows.jsonl", "--format=jsonl").stdout
            )
            served = up.call(f"{signal_name}/score", samples(signal_name)[0])
            assert abs(from_file[PROBABILITY[signal_name]] - served[PROBABILITY[signal_name]]) < 1e-4
        assert (
            up.http.get("/openapi.json").status_code
            == up.http.get("/docs").status_code
            == up.http.get("/console/pages/try.js").status_code
            == 200
        )
    refusal = run(programs / "fourtell", "train", "sarcasm", "rows.jsonl", "--out=model", check=False)
    assert "`train` extra" in refusal.stderr
