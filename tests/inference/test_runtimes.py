"""`triton check`, and replays of decisions that another runtime made."""

import json

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from fourtell.core import Caller, Item
from fourtell.decisions.log import SqlDecisionLog
from fourtell.inference.base import HALF_PRECISION
from fourtell.inference.local import LocalInference
from fourtell.inference.model import Model
from fourtell.inference.repository import TritonModel
from fourtell.inference.tolerance import USUAL, tolerance_for
from fourtell.registry.archives import store_bundle
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreRequest
from fourtell_cli.main import app
from fourtell_cli.signals import bundle_for
from fourtell_sarcasm.core import SarcasmCore
from harness.processes import SIGNAL_NAMES, free_port
from harness.samples import SARCASM

NVIDIA = "triton 2.51.0"


def invoke(*arguments):
    done = CliRunner().invoke(app, [*arguments, "--format=json"], catch_exceptions=False)
    return done.exit_code, json.loads(done.stdout)


def test_the_check_passes_a_real_server_and_times_it(triton_url):
    status, report = invoke("triton", "check", f"--url={triton_url}", "--seconds=0")
    assert status == 0 and [each["model"] for each in report["speed"]] == [
        bundle_for(name).serving_name for name in SIGNAL_NAMES
    ]
    assert {(each["result"], each["tolerance"]) for each in report["answers"]} == {("the same", USUAL.limit)}
    assert all(each["rows_a_second"] > 0 < each["one_row_ms"] for each in report["speed"])


@pytest.mark.parametrize("signal_name", ["card", "sarcasm"])
def test_the_check_fails_a_server_that_runs_other_weights(triton_url, variant, monkeypatch, signal_name):
    monkeypatch.setenv(f"FOURTELL_{signal_name.upper()}_MODEL", str((bundle := variant(signal_name, 0.123)).path))
    model = onnx.load(bundle.graph)
    for node in model.graph.node:
        node.output[:] = ["right" if name == "probabilities" else name for name in node.output]
    if not any(not each.domain for each in model.opset_import):
        model.opset_import.add(version=17)
    model.graph.node.append(onnx.helper.make_node("Sqrt", ["right"], ["probabilities"]))
    monkeypatch.setattr(TritonModel, "graph", lambda _: model.SerializeToString())
    status, report = invoke("triton", "check", signal_name, f"--url={triton_url}", "--seconds=0")
    assert (status, report["answers"][0]["result"]) == (1, "DIFFERENT")


def test_the_check_names_a_server_that_is_not_there():
    status, report = invoke("triton", "check", "card", f"--url=127.0.0.1:{free_port()}")
    assert status == 1 and report["answers"][0]["result"].startswith("FAILED: Triton cannot serve card_")


def test_only_an_int8_model_gets_more_tolerance_on_another_runtime():
    assert tolerance_for(bundle_for("card"), "triton", NVIDIA) == USUAL
    assert tolerance_for(bundle_for("sarcasm"), "triton", NVIDIA).limit > USUAL.limit


@pytest.fixture
def replayed(database, database_url, monkeypatch):
    """Replays a decision from a runtime whose probabilities are `error` nearer to a half."""
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    bundle = bundle_for("sarcasm")
    store_bundle(database, bundle)

    def decide_and_replay(error, name="triton", runtime=NVIDIA, flip_label=False):
        class Rounding(Model):
            def probabilities(self, inputs):
                exact = super().probabilities(inputs)
                return exact + error * np.sign(0.5 - exact)

        class Log(SqlDecisionLog):
            def record(self, model, records):
                records[0].response.sarcastic ^= flip_label
                super().record(model, records)

        inference = LocalInference(bundle.graph)
        inference.name, inference.runtime = name, runtime
        item = Item(ScoreRequest(text=SARCASM, explain=True), Caller())
        (reply,) = SarcasmCore(Rounding(bundle, inference), Log(database)).score([item])
        status, report = invoke("replay", reply.decision_id)
        (found,) = report["decisions"]
        assert status == (not found["identical"]) and found["details"]["runtime"] == runtime
        return found

    return decide_and_replay


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_replay_allows_for_another_runtimes_rounding_says_so_and_excuses_nothing_else(replayed):
    exact = replayed(0)
    assert (exact["identical"], exact["tolerance"], exact["note"]) == (True, USUAL.limit, "")

    rounded = replayed(0.001)
    assert rounded["identical"] and "sarcasm_probability" in rounded["within_tolerance"]
    assert NVIDIA in rounded["note"] and "int8" in rounded["note"] and "0.0010" in rounded["note"]
    assert "sarcasm_probability" in replayed(0.16, HALF_PRECISION)["within_tolerance"]

    assert "sarcasm_probability" in replayed(0.001, "onnxruntime", LocalInference.runtime)["differences"]
    assert "sarcasm_probability" in replayed(0.16)["differences"]
    assert replayed(0.001, flip_label=True)["differences"] == ["sarcastic"]
