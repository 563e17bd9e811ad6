import json
import os
import re
from contextlib import ExitStack
from importlib.metadata import version

import pytest
import trustme
import yaml

from harness.confined.sitecustomize import image_for
from harness.images import IMAGES
from harness.needs import ROOT
from harness.processes import free_port, running, wait_while_alive
from tests.deploy.cluster import pods_of
from tests.support.tools import program, tool

VARIANTS = ["cpu", "gpu-tls", "in-process"]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """For a real API server, which runs no pods."""
    folder, (store, peer, port) = tmp_path_factory.mktemp("kubernetes"), (free_port() for _ in range(3))
    trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.write_to_path(folder / "accounts.key")
    (folder / "tokens.csv").write_text("a-token,admin,1,system:masters\n")
    clients, peers = (f"http://127.0.0.1:{number}" for number in (store, peer))
    etcd = [
        program("etcd"),
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
    ]
    etcd += [f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"]
    server = [program("kube-apiserver"), f"--etcd-servers={clients}", f"--secure-port={port}", "--cert-dir=certs"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += ["--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24"]
    server += ["--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"]
    server += ["--service-account-issuer=https://kubernetes.default.svc", "--disable-admission-plugins=ServiceAccount"]

    def run(*arguments, documents=(), check=True):
        access = [f"--server=https://127.0.0.1:{port}", f"--certificate-authority={folder}/certs/apiserver.crt"]
        access += [
            "--token=a-token",
            f"--kubeconfig={os.devnull}",
            f"--cache-dir={folder}/cache",
            "--warnings-as-errors",
        ]
        return tool("kubectl", *access, *arguments, input=yaml.safe_dump_all(documents), check=check)

    run.helm_access = [f"--kube-apiserver=https://127.0.0.1:{port}", f"--kube-ca-file={folder}/certs/apiserver.crt"]
    run.helm_access += ["--kube-token=a-token", f"--kubeconfig={os.devnull}"]
    with ExitStack() as stack:
        stack.enter_context(running(etcd, os.environ, folder / "etcd.log"))
        process = stack.enter_context(running(server, os.environ, folder / "server.log"))
        wait_while_alive(
            process,
            folder / "server.log",
            lambda: run("get", "--raw=/readyz", check=False).stdout == "ok",
            "the API server",
        )
        yield run
        process.kill()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_real_api_server_takes_the_chart_under_restricted_pod_security(variant, chart, render, kubectl):
    tool("helm", "lint", "--strict", chart, "--values", chart / f"ci/{variant}-values.yaml")
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    kubectl(
        "create",
        "-f-",
        documents=[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": variant, "labels": labels}}],
    )
    # Enforcement is on pods, which no controller here would make.
    documents = render(variant)
    pods = list(pods_of(documents))
    kubectl("apply", "--validate=strict", f"--namespace={variant}", "-f-", documents=documents + pods)
    assert len(pods) >= 6
    del pods[0]["spec"]["securityContext"]["runAsNonRoot"]
    assert (
        "violates PodSecurity"
        in kubectl("create", f"--namespace={variant}", "-f-", documents=pods[:1], check=False).stderr
    )


def test_the_upgrade_from_the_first_release_stops_its_pods_but_only_when_allowed_and_only_once(chart, kubectl):
    def upgrade(*options):
        """Without hooks, whose job no controller here would run."""
        arguments = ["--install", "risk", chart, "--values", chart / "ci/gpu-tls-values.yaml", "--no-hooks"]
        return tool("helm", "upgrade", *arguments, *kubectl.helm_access, *options, check=False)

    def stopped():
        deployments = json.loads(kubectl("get", "deployments", "--output=json").stdout)["items"]
        updates = {each["metadata"]["name"]: each["spec"]["strategy"].get("rollingUpdate", {}) for each in deployments}
        return {name.removeprefix("risk-") for name in updates if updates[name].get("maxUnavailable") == "100%"}

    def migrates_first():
        return "kind: Job" in tool("helm", "get", "hooks", "risk", *kubectl.helm_access).stdout

    assert upgrade().returncode == 0 and migrates_first()
    kubectl("label", "deployments", "--all", "app.kubernetes.io/version-")
    assert "--set stopToUpgradeFrom=0.1.0" in upgrade().stderr and not stopped()
    assert "run `helm upgrade` again" in upgrade("--set=stopToUpgradeFrom=0.1.0").stdout
    assert stopped() >= {"card", "ponzi", "sentiment", "sarcasm", "triton"} and not migrates_first()
    assert upgrade("--set=stopToUpgradeFrom=0.1.0").returncode == 0 and migrates_first() and not stopped()


def test_network_policies_allow_the_hops_and_nothing_else(render):
    documents = render("cpu", "--set=stream.signals={card},feed.enabled=true")
    policies = [each["spec"] for each in documents if each["kind"] == "NetworkPolicy"]

    def selects(selector, process):
        return all(process in rule["values"] for rule in selector.get("matchExpressions", []))

    def allows(process, direction, side, other):
        mine = [each for each in policies if selects(each["podSelector"], process) and direction in each]
        assert mine, f"{process} is open to any {direction}"
        peers = [peer for each in mine for rule in each[direction] for peer in rule.get(side, [])]
        return any(selects(peer["podSelector"], other) for peer in peers if "podSelector" in peer)

    services = ["card", "ponzi", "sentiment", "sarcasm"]
    every = [*services, "gateway", "triton", "migrate", "stream-card", "feed"]
    found = {(a, b) for a in every for b in every if allows(a, "egress", "to", b) and allows(b, "ingress", "from", a)}
    assert found == {
        ("sentiment", "sarcasm"),
        ("stream-card", "card"),
        *(hop for name in services for hop in (("gateway", name), (name, "triton"))),
    }


def test_the_chart_holds_no_secret_and_names_what_is_missing(chart, render):
    documents = render("gpu-tls", "--set=monitoring.prometheusOperator=true")
    assert {"PrometheusRule", "PodMonitor"} <= (kinds := {each["kind"] for each in documents}) and "Secret" not in kinds
    assert [each["spec"].get("clusterIP") for each in documents if each["kind"] == "Service"].count("None") == 5
    assert "set " in tool("helm", "template", chart, check=False).stderr


def our_containers(documents):
    containers = [
        container
        for pod in pods_of(documents)
        for container in (*pod["spec"].get("initContainers", []), *pod["spec"]["containers"])
    ]
    return [container for container in containers if container["command"] == ["fourtell"]]


def test_each_pod_runs_the_image_of_its_process(render):
    containers = our_containers(render("gpu-tls"))
    assert {image_for(container["args"]) for container in containers} == set(IMAGES) - {"all"}
    for container in containers:
        assert (
            container["image"] == f"registry.example.com/fourtell-{image_for(container['args'])}:{version('fourtell')}"
        )


def test_the_image_may_be_named_in_the_tag(render):
    containers = our_containers(render("in-process", "--set=image.tag=7-{image}"))
    assert "registry.example.com/fourtell:7-card" in {container["image"] for container in containers}


def test_values_that_name_one_image_run_every_process_from_it(render):
    containers = our_containers(render("gpu-tls", "--set=image.repository=example.com/whole,image.tag=7"))
    assert {container["image"] for container in containers} == {"example.com/whole:7"}


def test_the_dockerfile_passes_hadolint():
    assert tool("hadolint", "deploy/Dockerfile").stdout == ""


def test_each_alert_fires_when_it_should_and_has_a_runbook_entry(chart):
    tool("promtool", "test", "rules", "deploy/prometheus/alerts.test.yml")
    tested, runbook = (
        (ROOT / "deploy/prometheus/alerts.test.yml").read_text(),
        (ROOT / "docs/how-to/runbook.md").read_text(),
    )
    for name in re.findall(r"alert: (\w+)", (chart / "files/alerts.yml").read_text()):
        assert f"alertname: {name}" in tested and f"### {name}\n" in runbook


def test_the_dashboard_and_the_alerts_ask_for_metrics_that_exist(chart, tmp_path):
    from prometheus_client import generate_latest

    import fourtell.telemetry.metrics  # noqa: F401
    import fourtell_sentiment.adaptation.metrics  # noqa: F401

    queries = [
        target["expr"]
        for panel in json.loads((chart / "files/dashboard.json").read_text())["panels"]
        for target in panel["targets"]
    ]
    rules = [
        {"record": f"panel{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(queries)
    ]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    tool("promtool", "check", "rules", tmp_path / "rules.yml")
    exported = set(re.findall(r"# TYPE (\w+)", generate_latest().decode()))
    for name in re.findall(r"fourtell_\w+", " ".join(queries) + (chart / "files/alerts.yml").read_text()):
        assert re.sub(r"_(bucket|sum|count)$", "", name) in exported
