import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client import REGISTRY
from typer.testing import CliRunner

from fourtell.decisions.log import decisions
from fourtell.errors import Conflict
from fourtell.inference.histograms import profile_of
from fourtell.registry import cache
from fourtell.registry.archives import store_bundle, stored_archive, unpack
from fourtell.registry.shadow import Shadow
from fourtell_cli.main import app
from fourtell_cli.signals import bundle_for
from harness.processes import wait_for
from tests.support.card import Card, request, simulated_payments
from tests.support.commands import run
from tests.support.store import context_of, make_active


def test_drift_is_small_for_the_same_spread_and_large_for_a_shift_or_missing_values():
    rng = np.random.default_rng(0)
    spread = profile_of({"x": rng.poisson(3, 5000) / 10, "never": np.full(9, np.nan)})
    assert list(spread) == ["x"]
    same = rng.poisson(3, 2000) / 10
    assert spread["x"].psi(same) < 0.02
    assert min(spread["x"].psi(same + 0.15), spread["x"].psi(np.where(same > 0.4, np.nan, same))) > 0.25


def test_a_busy_service_drops_its_shadow_work(database):
    def count(outcome):
        return REGISTRY.get_sample_value("fourtell_shadow_items_total", {"outcome": outcome}) or 0

    busy, asked, decision_id = [True], [], Card(database).score().decision_id
    shadow = Shadow(context_of("card", database), lambda: busy[0])
    shadow.candidate = ("0" * 12, lambda stored: asked.extend(stored) or [each.response for each in stored])
    for busy[0], outcome in ((True, "dropped"), (False, "scored")):
        before = count(outcome)
        shadow.offer("default", [decision_id])
        wait_for(lambda outcome=outcome, before=before: count(outcome) == before + 1, outcome)
        assert len(asked) == (not busy[0])


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_bundle_that_many_ask_for_at_once_is_unpacked_once(database, monkeypatch, is_damaged):
    store_bundle(database, starter := bundle_for("ponzi"))
    bundles, unpacked, together = cache.BundleCache(context_of("ponzi", database)), [], threading.Barrier(4)
    if is_damaged:
        bundles.bundle(starter.version).graph.write_bytes(b"")
    monkeypatch.setattr(cache, "stored_archive", lambda *names: (stored_archive(*names), together.wait())[0])
    monkeypatch.setattr(cache, "unpack", lambda *arguments: unpacked.append(unpack(*arguments)))
    with ThreadPoolExecutor(4) as pool:
        assert {bundle.version for bundle in pool.map(bundles.bundle, [starter.version] * 4)} == {starter.version}
    assert len(unpacked) == 1


def test_a_replay_that_differs_says_where_and_fails(database, database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    reply = Card(database).score()
    assert CliRunner().invoke(app, ["replay", reply.decision_id]).exit_code == 0
    reply.fraud_probability += 0.01
    with database.writing() as connection:
        connection.execute(decisions.update().values(response=reply.SerializeToString()))
    result = CliRunner().invoke(app, ["replay", reply.decision_id])
    assert result.exit_code == 1
    assert ["differences", "fraud_probability"] in [line.split() for line in result.stdout.splitlines()]


def test_a_model_that_cannot_assess_the_traffic_is_not_promoted(database, database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    make_active(database, bundle_for("card"))
    Card(database).score_all([request(card_id=str(number)) for number in range(40)])
    simulated_payments(1000).select("time", "label", "device_risk", amount=1).write_csv(tmp_path / "own.csv")
    run("train", "card", tmp_path / "own.csv", "--set=trees=10", "--out", tmp_path / "model")
    with pytest.raises(Conflict, match="cannot assess much"):
        run("models", "promote", "card", run("models", "add", tmp_path / "model").stdout.strip())
