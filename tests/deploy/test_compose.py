"""docker-compose.yml, as Compose itself resolves it."""

import json
import os
import shutil
from importlib.metadata import version

import pytest

from harness.confined.sitecustomize import image_for
from harness.needs import ROOT
from tests.support.tools import tool

NODES = '{"ethereum": "https://node.example.com/v2/secret?a=b#c"}'
RATES = '{"EUR": 1.08, "JPY": 0.0067}'


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    return tmp_path


def config(checkout, profiles, check=True):
    variables = {"PATH": os.environ["PATH"], "HOME": str(checkout), "COMPOSE_PROFILES": profiles}
    return tool("docker-compose", "config", "--format=json", check=check, cwd=checkout, env=variables)


def services_of(checkout, profiles, more_settings=""):
    tool("sh", checkout / "deploy/new-env")
    with (checkout / ".env").open("a") as file:
        file.write(more_settings)
    return json.loads(config(checkout, profiles).stdout)["services"]


def test_secrets_must_be_made_and_are_never_replaced(checkout):
    assert "run deploy/new-env" in config(checkout, "cpu", check=False).stderr
    tool("sh", checkout / "deploy/new-env")
    assert tool("sh", checkout / "deploy/new-env", check=False).returncode


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_one_triton_runs_and_ports_are_published_on_loopback_alone(checkout, profile):
    services = services_of(checkout, profile)
    assert [name for name in services if name.startswith("triton")] == [f"triton-{profile}"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    mounted = [
        volume["source"]
        for service in services.values()
        for volume in service.get("volumes", [])
        if volume["type"] == "bind"
    ]
    assert mounted and all((checkout / source).exists() for source in mounted)


def test_each_process_has_its_own_image_which_is_built_once(checkout):
    ours = [
        each
        for each in services_of(checkout, "cpu,adapt,prune,feed,stream,cli").values()
        if "fourtell" in each["image"]
    ]
    for service in ours:
        image = image_for(service["command"])
        assert service["image"] == f"fourtell-{image}".removesuffix("-all") + f":{version('fourtell')}"
        builds = [each["build"] for each in ours if each["image"] == service["image"] and "build" in each]
        assert [build.get("args", {}).get("IMAGE", "all") for build in builds] == [image]
    assert len(ours) >= 11


def test_optional_settings_reach_the_services_and_no_secret_reaches_the_gateway(checkout):
    settings = f"FOURTELL_PONZI_NODES={NODES}\nFOURTELL_CARD_RATES='{RATES}'\nFOURTELL_LOG_LEVEL=debug\n"
    services = services_of(checkout, "cpu,prune", f"{settings}FOURTELL_KEEP_DAYS=200\n")
    card, ponzi, prune, gateway = (services[name]["environment"] for name in ("card", "ponzi", "prune", "gateway"))
    assert (ponzi["FOURTELL_PONZI_NODES"], card["FOURTELL_CARD_RATES"]) == (NODES, RATES)
    assert prune["FOURTELL_KEEP_DAYS"] == "200"
    assert card["FOURTELL_LOG_LEVEL"] == gateway["FOURTELL_LOG_LEVEL"] == "debug"
    assert card["GRAFANA_PASSWORD"] == ""
    assert not [name for name in gateway if any(word in name for word in ("KEY", "PASSWORD", "DATABASE", "NODES"))]
