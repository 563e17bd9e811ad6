"""The card tutorial, run as it is written on a processor's export."""

import json
import re

import polars as pl

from harness.needs import ROOT
from harness.processes import KEY, environment, stack
from tests.support.tools import PATH, tool


def test_an_export_is_trained_on_backtested_served_and_exported(data, tmp_path):
    (home := tmp_path / ".fourtell").mkdir()
    (home / "api.key").write_text(KEY)
    for name in ("charges.csv.gz", "disputes.csv.gz"):
        (tmp_path / name).symlink_to(data / "card/psp_export" / name)
    blocks = re.findall(
        r"^```sh\n(.*?)^```", (ROOT / "docs/tutorials/card-model.md").read_text(), re.DOTALL | re.MULTILINE
    )
    assert not any("--map" in block for block in blocks)
    with stack(home) as running:
        address = f"curl --fail-with-body {running.http.base_url}"
        as_a_user = {"cwd": tmp_path, "env": environment(home, HOME=tmp_path, PATH=PATH)}
        _, train, backtest, live, score, label, _ = (
            tool("sh", "-ec", block.replace("curl localhost:8080", address), **as_a_user) for block in blocks
        )

    assert "card_id (card_fingerprint)" in train.stderr and "disputed as fraud: 974" in train.stderr
    figures = dict(re.findall(r"^(\w+) +([\d.]+) *$", backtest.stdout + live.stdout + label.stdout, re.MULTILINE))
    assert int(figures["frauds_caught"]) > int(figures["frauds"]) / 2 and float(figures["review_share"]) < 0.05
    assert (figures["payments_added"], figures["rows"]) == ("38773", "974")
    reply = json.loads(score.stdout)
    assert reply["model"]["version"] in train.stderr
    (decision,) = pl.read_parquet(tmp_path / "decisions.parquet").to_dicts()
    assert (decision["decision_id"], decision["result"]) == (reply["decision_id"], reply["action"])
    assert round(decision["feature_amount"], 2) == 91.26
