"""A fifth signal from outside the package gets the whole platform, with no edit to it."""

import json
import shutil
import subprocess
import sys

import httpx
import onnx.parser

from fourtell.inference.bundle import GRAPH, Manifest
from fourtell.offline.training.seal import seal
from harness.needs import ROOT
from harness.processes import fourtell, stack, wait_for

_SOFTMAX = """
<ir_version: 8, opset_import: ["" : 17]>
shouting (float[N, 2] letters) => (float[N, 2] probabilities) { probabilities = Softmax(letters) }
"""


def write_bundle(folder, method):
    folder.mkdir()
    onnx.save(onnx.parser.parse_model(_SOFTMAX), folder / GRAPH)
    seal(folder, Manifest(domain="shouting", method=method, features_version=1, labels=["calm", "shouting"]), "")
    return folder


def install_toy(site):
    """What pip would leave: the folder, its stubs, and one entry point."""
    shutil.copytree(ROOT / "tests/toy", site)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{site}", f"-I{ROOT}/protos", f"--python_out={site}"]
    subprocess.run([*protoc, "shouting.proto"], check=True)
    write_bundle(site / "starter", "first")
    (metadata := site / "shouting-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: shouting\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[fourtell.signals]\nshouting = shouting:ShoutingSignal\n")


def test_a_toy_signal_gets_routes_keys_the_registry_replay_and_metrics(tmp_path):
    install_toy(site := tmp_path / "site")

    def command(*arguments):
        return fourtell(*arguments, home=tmp_path, PYTHONPATH=site).stdout.strip()

    with stack(tmp_path, PYTHONPATH=site) as up:
        reply = up.call("shouting/score", {"text": "SELL NOW"})
        assert reply["shouting_probability"] > 0.99
        results = up.call("shouting/score-batch", {"items": [{"colour": "red"}, {"text": "hold"}]})["results"]
        assert results[0]["error"]["field"] == "colour" and results[1]["shouting_probability"] < 0.1
        assert "/v1/shouting/promote-model" in up.http.get("/openapi.json").json()["paths"]

        for scope, status in (("score:shouting", 200), ("score:card", 403)):
            headers = {"authorization": f"Bearer {command('keys', 'create', 'shop', '--scope', scope)}"}
            assert up.http.post("/v1/shouting/score", json={"text": "hi"}, headers=headers).status_code == status

        command("models", "promote", "shouting", command("models", "add", write_bundle(tmp_path / "next", "second")))
        wait_for(lambda: up.call("shouting/score", {"text": "hi"})["model"]["name"] == "second", "the switch")
        (replayed,) = json.loads(command("replay", reply["decision_id"], "--format=json"))["decisions"]
        assert replayed["identical"] and replayed["replayed"]["model"] == reply["model"]

        targets = json.loads((tmp_path / "metrics-targets.json").read_text())
        (address,) = next(each["targets"] for each in targets if each["labels"]["process"] == "shouting")
        metrics = httpx.get(f"http://{address}/metrics", trust_env=False).text
        assert 'fourtell_calls_total{method="shouting.v1.ShoutingService/Score",outcome="OK"}' in metrics
