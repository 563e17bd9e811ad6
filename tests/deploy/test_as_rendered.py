"""The real processes, with the commands, variables and probes that the chart renders."""

import json
import signal
from email.utils import formatdate

import grpc
import httpx
import pytest

from fourtell.db.schema import open_database
from fourtell.inference.repository import TritonModel, write_repository
from fourtell.rpc.tls import client_context
from fourtell.settings import Settings
from fourtell_cli.signals import bundle_for
from fourtell_sentiment.adaptation.updating import learner_for
from harness.kafka import ANSWERS, REQUESTS, Kafka, as_messages
from harness.processes import AUTHORISED, KEY, SIGNAL_NAMES, fourtell, wait_for
from harness.samples import PROBABILITY, payment, samples
from tests.deploy.cluster import Cluster, ContainerCluster
from tests.deploy.podman import REPOSITORY, TAG
from tests.support.certificates import tls_variables
from tests.support.store import make_active
from tests.support.web import rss, serving


@pytest.fixture
def secrets(postgres):
    return {"database-url": postgres.new_database(), "hash-key": "h" * 32, "api-key": KEY, "stream-key": KEY}


@pytest.fixture(params=["processes", "containers"])
def cluster_class(request):
    if request.param == "processes":
        return Cluster
    request.getfixturevalue("images")
    return ContainerCluster


@pytest.fixture
def feed_url():
    story = ("$AAPL beats estimates and raises its outlook", "https://example.com/1", formatdate())
    with serving(lambda _: (200, {}, rss(story))) as url:
        yield url


def next_sentiment_bundle(folder):
    learner = learner_for(bundle_for("sentiment"))
    folder.mkdir()
    learner.write(learner.stored, folder, {})
    return folder


def assert_grpc_needs_a_certificate(port, authority):
    no_certificate = grpc.ssl_channel_credentials(authority.read_bytes())
    address = f"localhost:{port}"
    for channel in (grpc.insecure_channel(address), grpc.secure_channel(address, no_certificate)):
        with channel:
            call = channel.unary_unary("/grpc.health.v1.Health/Check").future(b"", timeout=30)
            assert call.code() == grpc.StatusCode.UNAVAILABLE


def test_the_pods_serve_over_mutual_tls_and_follow_a_promotion(cluster_class, render, secrets, feed_url, tmp_path):
    tls = tls_variables(tmp_path / "tls")
    settings = Settings(**{name.removeprefix("FOURTELL_").lower(): path for name, path in tls.items()})
    kafka = Kafka()
    documents = render(
        "gpu-tls",
        "--set=triton.gpu=false,tracing.endpoint=,drainSeconds=0,adapt.args={--every=5}",
        f"--set=ingest.args={{--rss={feed_url}}},image.repository={REPOSITORY}-{{image}},image.tag={TAG}",
        f"--set=env.FOURTELL_KAFKA_BROKERS={kafka.brokers.split(',')[0]}",
    )
    with cluster_class(documents, tmp_path, secrets) as cluster:
        url = f"https://127.0.0.1:{cluster.port('gateway', 8080)}"
        http = cluster.enter_context(
            httpx.Client(
                base_url=url, headers=dict(AUTHORISED), verify=client_context(settings), timeout=120, trust_env=False
            )
        )

        def score(signal_name):
            return http.post(f"/v1/{signal_name}/score", json=samples(signal_name)[0]).json()

        for pod in sorted(cluster.pods, key=lambda pod: pod != "migrate"):
            cluster.run(pod)
        for pod in cluster.pods:
            cluster.wait_until_ready(pod)
        wait_for(lambda: http.get("/readyz").is_success, "the gateway")
        wait_for(lambda: "fallback" not in score("card"), "card to use Triton")
        for signal_name in SIGNAL_NAMES:
            assert PROBABILITY[signal_name] in score(signal_name)
        wait_for(lambda: "AAPL" in http.post("/v1/sentiment/list-tickers", json={}).text, "the worker to count a story")
        with kafka.reading(ANSWERS) as answers, kafka.reading("risk.events") as events:
            kafka.send(REQUESTS, as_messages([payment(transaction_id="streamed")]))
            decision_id = json.loads(wait_for(lambda: answers, "the stream's answer")[0].value())["decision_id"]
            wait_for(lambda: "delivering the feed" in cluster.log("feed"), "the feed")
            label = {"transaction_id": "streamed", "fraud": True, "source": "chargeback"}
            http.post("/v1/card/label", json={"items": [label]}).raise_for_status()
            wait_for(lambda: any(decision_id.encode() in event.value() for event in events), "the label's event")

        for pod, port in (("card", 50051), ("triton", 8001)):
            assert_grpc_needs_a_certificate(cluster.port(pod, port), settings.tls_ca)
        with pytest.raises(httpx.TransportError):
            httpx.get(f"{url}/healthz", verify=client_context(Settings(tls_ca=settings.tls_ca)), trust_env=False)

        remote = {"home": tmp_path / "laptop", "FOURTELL_URL": url} | tls
        version = fourtell("models", "add", next_sentiment_bundle(tmp_path / "next"), **remote).stdout.strip()
        fourtell("models", "promote", "sentiment", version, **remote)
        wait_for(lambda: score("sentiment")["model"]["version"] == version, "the switch")
        assert "sarcasm_probability" in score("sentiment")

        # The runbook's commands.
        for pod, hops in (("card", ("store", "triton")), ("gateway", SIGNAL_NAMES)):
            findings = json.loads(cluster.execute(pod, "doctor", "--format=json", *hops))["hops"]
            assert set(hops) <= {finding["hop"] for finding in findings}

        assert all(cluster.passes(pod, "readinessProbe") for pod in cluster.pods)
        assert set(cluster.stop().values()) == {0}


def test_a_triton_pod_is_ready_only_if_it_can_serve_every_signal(render, secrets, tmp_path):
    documents, promoted = render("cpu"), bundle_for("sentiment", next_sentiment_bundle(tmp_path / "next"))

    def plant_broken_model(cluster):
        """The sidecar leaves a folder that exists as it is."""
        write_repository([TritonModel(promoted)], staging := tmp_path / "staging")
        (staging / promoted.serving_name / "1/model.onnx").write_text("not a graph")
        return (staging / promoted.serving_name).rename(cluster.volume("triton", "models") / promoted.serving_name)

    def wait_for_two_rounds(cluster):
        """In each round, the sidecar removes the models that nothing uses."""
        for _ in range(2):
            (unused := cluster.volume("triton", "models") / "card_000000000000").mkdir()
            wait_for(lambda unused=unused: not unused.exists(), "the sidecar")

    with Cluster(documents, tmp_path / "old", secrets) as old:
        old.run("triton")
        old.wait_until_ready("triton")
        database = open_database(Settings(database_url=secrets["database-url"]))
        old.processes["follow"].send_signal(signal.SIGSTOP)
        make_active(database, promoted)
        plant_broken_model(old)
        old.processes["follow"].send_signal(signal.SIGCONT)
        database.engine.dispose()
        wait_for_two_rounds(old)
        assert old.passes("triton", "readinessProbe"), "one bad promotion must not take every replica out"

    with Cluster(documents, tmp_path / "new", secrets) as new:
        broken = plant_broken_model(new)
        new.run("triton")
        wait_for(lambda: new.passes("triton", "startupProbe") and new.passes("triton", "livenessProbe"), "Triton")
        wait_for_two_rounds(new)
        assert not new.passes("triton", "readinessProbe")
        broken.rename(tmp_path / "broken")
        new.wait_until_ready("triton")
