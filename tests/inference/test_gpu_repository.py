"""What can be checked without a GPU."""

import numpy as np
import onnx
import onnxruntime
import pytest
import tritonclient.grpc
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from fourtell.inference.base import WIDTHS
from fourtell.text.encoder import Encoder
from fourtell_cli.signals import bundle_for, local_model
from harness.processes import SIGNAL_NAMES
from harness.samples import BAD_NEWS, DULL_NEWS, GOOD_NEWS, SARCASM
from harness.triton import running_triton
from tests.support.commands import run


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    run("triton", "repository", folder := tmp_path_factory.mktemp("gpu") / "models", "--gpu")
    return folder


@pytest.mark.parametrize("signal_name", ["sentiment", "sarcasm"])
def test_a_text_graph_is_half_precision_and_scores_like_the_int8_one(repository, signal_name):
    path = repository / f"{bundle_for(signal_name).serving_name}_fp16/1/model.onnx"
    onnx.checker.check_model(model := onnx.load(path))
    assert not {"MatMulInteger", "QuantizeLinear"} & {node.op_type for node in model.graph.node}
    assert {each.data_type for each in model.graph.initializer if len(each.dims) == 2 and min(each.dims) > 100} == {
        onnx.TensorProto.FLOAT16
    }
    encoder, texts = Encoder(bundle_for(signal_name).path), [GOOD_NEWS, BAD_NEWS, DULL_NEWS, SARCASM]
    tensors = encoder.tensors(encoder.windows(texts, [""] * 4), 32)
    (half,) = onnxruntime.InferenceSession(path).run(None, tensors)
    assert half.dtype == np.float32 and half == pytest.approx(local_model(signal_name).inference.run(tensors), abs=0.03)


def test_triton_accepts_each_config_and_runs_its_warm_up(repository):
    """With the one change that a machine without a GPU needs."""
    on_gpu = {}
    for path in repository.glob("*/config.pbtxt"):
        config = text_format.Parse(path.read_text(), ModelConfig())
        on_gpu[config.name] = (config.instance_group[0].kind == ModelInstanceGroup.KIND_GPU, len(config.model_warmup))
        config.instance_group[0].kind = ModelInstanceGroup.KIND_CPU
        for sample in config.model_warmup:
            sample.batch_size = 1
        path.write_text(text_format.MessageToString(config))
    assert [on_gpu[name] for signal_name in SIGNAL_NAMES for name in on_gpu if name.startswith(signal_name)] == [
        (False, 0)
    ] * 2 + [(True, len(WIDTHS))] * 2
    with running_triton(repository.parent) as url, tritonclient.grpc.InferenceServerClient(url) as client:
        for name in on_gpu:
            client.load_model(name)
            assert client.is_model_ready(name)
