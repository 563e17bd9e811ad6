"""The real processes, with the commands and variables that the chart renders, under mutual TLS."""

import json
import re
import subprocess
from contextlib import ExitStack

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fourtell.rpc.tls import client_context
from fourtell.settings import Settings
from fourtell_cli.signals import bundle_for
from fourtell_sentiment.adaptation.updating import learner_for
from harness.processes import (
    AUTHORISED,
    COMMAND,
    KEY,
    SIGNAL_NAMES,
    environment,
    fourtell,
    free_port,
    is_serving,
    running,
    wait_for,
)
from harness.samples import PROBABILITY, samples
from harness.triton import installed_triton
from tests.support.certificates import tls_variables


class Cluster:
    """Does what Kubernetes would: gives each pod its own ports, name and volumes, and fills in secrets."""

    def __init__(self, documents, folder, secrets):
        self._folder, self._secrets, self._ports = folder, secrets, {}
        self.pods = {
            each["metadata"]["name"].removeprefix("risk-"): each["spec"].get("jobTemplate", each)["spec"]["template"][
                "spec"
            ]
            for each in documents
            if each["kind"] in ("Deployment", "Job", "CronJob")
        }

    def port(self, pod, number):
        return self._ports.setdefault((pod, int(number)), free_port())

    def _local(self, pod, container, text):
        if name := re.fullmatch(r"dns:///risk-(\w+)\.default\.svc:(\d+)", text):
            return f"dns:///localhost:{self.port(*name.groups())}"
        for mount in container["volumeMounts"]:
            (place := self._folder / ("tls" if mount["name"] == "tls" else f"{pod}-{mount['name']}")).mkdir(
                exist_ok=True
            )
            if re.search(rf"(^|=){mount['mountPath']}\b", text):
                return text.replace(mount["mountPath"], str(place), 1)
        return re.sub(r"(?<=port=)\d+", lambda found: str(self.port(pod, found[0])), text).replace(
            "0.0.0.0", "127.0.0.1"
        )

    def process(self, pod, container):
        arguments = [self._local(pod, container, text) for text in container["args"]]
        if container["command"] == ["tritonserver"]:
            triton = installed_triton()
            binary, *options = triton.command("", 0, 0)
            return [
                binary,
                *(option for option in options if option.startswith("--backend")),
                *arguments,
            ], triton.variables()
        assert container["command"] == ["fourtell"]
        variables = {
            each["name"]: self._local(pod, container, each["value"])
            if "value" in each
            else self._secrets[each["valueFrom"]["secretKeyRef"]["key"]]
            for each in container["env"]
        }
        return [*COMMAND, *arguments], environment(None, FOURTELL_API_KEY=None) | variables

    def finish(self, pod, container):
        command, variables = self.process(pod, container)
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_the_rendered_processes_serve_over_mutual_tls_and_follow_a_promotion(render, postgres, tmp_path):
    tls = tls_variables(tmp_path / "tls")
    changes = "triton.gpu=false,tracing.endpoint=,ingest.enabled=false,adapt.args={--every=5},drainSeconds=0"
    secrets = {"database-url": postgres.new_database(), "hash-key": "h" * 32, "api-key": KEY}
    cluster = Cluster(render("gpu-tls", f"--set={changes}"), tmp_path, secrets)
    for job in ("migrate", "prune"):
        cluster.finish(job, cluster.pods.pop(job)["containers"][0])
    url, settings = (
        f"https://127.0.0.1:{cluster.port('gateway', 8080)}",
        Settings(**{name[9:].lower(): path for name, path in tls.items()}),
    )

    with (
        ExitStack() as stack,
        httpx.Client(
            base_url=url, headers=dict(AUTHORISED), verify=client_context(settings), timeout=120, trust_env=False
        ) as http,
    ):
        processes = {}
        for name, pod in cluster.pods.items():
            for container in pod.get("initContainers", []):
                cluster.finish(name, container)
            for container in pod["containers"]:
                log = tmp_path / f"{container['name']}.log"
                processes[log] = stack.enter_context(running(*cluster.process(name, container), log))

        def all_alive():
            for log, process in processes.items():
                assert process.poll() is None, log.read_text()
            return True

        for domain in SIGNAL_NAMES:
            (container,) = cluster.pods[domain]["containers"]
            port = cluster.port(domain, container["readinessProbe"]["grpc"]["port"])
            wait_for(lambda port=port: all_alive() and is_serving(port), domain)
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                asked = health_pb2.HealthCheckRequest(service=container["livenessProbe"]["grpc"]["service"])
                assert health_pb2_grpc.HealthStub(channel).Check(asked).status == health_pb2.HealthCheckResponse.SERVING
        wait_for(lambda: http.get("/readyz").is_success, "the gateway")
        wait_for(
            lambda: "fallback" not in http.post("/v1/card/score", json=samples("card")[0]).json(), "card to use Triton"
        )
        for domain in SIGNAL_NAMES:
            assert PROBABILITY[domain] in http.post(f"/v1/{domain}/score", json=samples(domain)[0]).json()

        no_certificate = grpc.ssl_channel_credentials(settings.tls_ca.read_bytes())
        for port in (cluster.port("card", 50051), cluster.port("triton", 8001)):
            for channel in (
                grpc.insecure_channel(f"localhost:{port}"),
                grpc.secure_channel(f"localhost:{port}", no_certificate),
            ):
                with channel:
                    assert (
                        channel.unary_unary("/grpc.health.v1.Health/Check").future(b"", timeout=30).code()
                        == grpc.StatusCode.UNAVAILABLE
                    )
        with pytest.raises(httpx.TransportError):
            httpx.get(f"{url}/healthz", verify=client_context(Settings(tls_ca=settings.tls_ca)), trust_env=False)

        learner = learner_for(bundle_for("sentiment"))
        (tmp_path / "next").mkdir()
        learner.write(learner.stored, tmp_path / "next", {})
        remote = {"home": tmp_path / "laptop", "FOURTELL_URL": url} | tls
        version = fourtell("models", "add", tmp_path / "next", **remote).stdout.strip()
        fourtell("models", "promote", "sentiment", version, **remote)
        wait_for(
            lambda: (
                http.post("/v1/sentiment/score", json=samples("sentiment")[0]).json()["model"]["version"] == version
            ),
            "the switch",
        )
        assert "sarcasm_probability" in http.post("/v1/sentiment/score", json=samples("sentiment")[0]).json()

        _, variables = cluster.process("card", cluster.pods["card"]["containers"][0])
        hops = json.loads(fourtell("doctor", "--format=json", home=None, **variables | {"FOURTELL_URL": url}).stdout)[
            "hops"
        ]
        assert {"store", "triton", "gateway", *SIGNAL_NAMES} <= {hop["hop"] for hop in hops} and all_alive()
