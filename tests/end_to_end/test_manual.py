"""The manual's commands and the examples, run as they are written."""

import json
import re

import polars as pl
import pytest

from harness.needs import ROOT, needs
from harness.processes import KEY, SIGNAL_NAMES, environment, stack, wait_for
from tests.support.tools import FOLDER, PATH, program, tool

TUTORIALS = ROOT / "docs/tutorials"
PAGES = [
    "README.md",
    *(
        f"docs/reference/{name}.md"
        for name in ("api", "console", "decisions", "sentiment", "sentiment-index", "sarcasm")
    ),
]
# What each tutorial says that its commands will print, in order. The card model's has a test of its own.
PROMISES = {
    "http": [
        r'"decision_id":"(\w+)".*"ACTION_APPROVE".*"decision_id":"\1"',
        '"INVALID_INPUT".*"not_assessed".*"error"',
        '"source":"chargeback"',
        '"SENTIMENT_NEGATIVE".*"sarcastic":true.*"VERDICT_PONZI"',
    ],
    "grpc": [
        "USD ACTION_APPROVE\nNot assessed.*CHF ACTION_REVIEW\nNo answer: INVALID_ARGUMENT",
        "Recorded: True",
        r"ACTION_REVIEW \['rule: 5 or more other cards on one device in a day'\]\n$",
    ],
    "kubernetes": ["0 chart.s. failed", "5 kind: Deployment", "1 kind: Job"],
    "on-call": [
        "(?i:server-timing): .*identical +(?i:true|yes)",
        '"status":429.*fourtell_calls_total[^\n]*OVERLOADED.*slow-caller',
        "restore the key.*doctor found a fault.*fits the store",
    ],
    "analyst": ["A ring of cards.*ft_"],
    "sentiment-index": ["2026-03-03 +0\\.\\d+ +-0\\.\\d+", "Acme beats"],
}


def code_blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


class Terminal:
    """A reader's shell, beside a `fourtell up` on other ports than the usual ones."""

    def __init__(self, up, folder):
        self.up, self.folder = up, folder
        (folder / ".fourtell").symlink_to(up.home)
        (folder / "deploy").symlink_to(ROOT / "deploy")
        (up.home / "api.key").write_text(KEY)
        addresses = {
            f"FOURTELL_{name.upper()}_ADDRESS": f"127.0.0.1:{up.grpc_port + offset}"
            for offset, name in enumerate(SIGNAL_NAMES)
        }
        self.variables = environment(
            up.home, HOME=folder, PATH=PATH, NODE_PATH=FOLDER / "node/node_modules", COLUMNS=200, **addresses
        )

    def run(self, blocks, *, curl="curl", **variables):
        """Runs blocks in one shell. The Python ones make up one program, which runs in place of the last of them."""
        python = "".join(code for kind, code in blocks if kind == "python")
        (self.folder / "page.py").write_text(python.replace("localhost:50051", f"127.0.0.1:{self.up.grpc_port}"))
        last = max((position for position, (kind, _) in enumerate(blocks) if kind == "python"), default=None)
        steps = [
            "python page.py\n" if position == last else code
            for position, (kind, code) in enumerate(blocks)
            if kind == "sh" or position == last
        ]
        script = "".join(steps).replace("curl localhost:8080", f"{curl} {self.up.http.base_url}")
        assert script
        return tool("sh", "-ec", script, cwd=self.folder, env=self.variables | variables)


@pytest.fixture
def terminal(in_process, tmp_path):
    return Terminal(in_process, tmp_path)


@pytest.fixture
def gateway(in_process):
    return {"FOURTELL_URL": str(in_process.http.base_url)}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_work(page, terminal, gateway):
    terminal.run(code_blocks(ROOT / page), curl="curl --fail-with-body", **gateway)


@pytest.fixture(scope="module")
def fresh_install(tmp_path_factory):
    """The tutorials load data and replace the watchlist, so they have a deployment to themselves."""
    with stack(tmp_path_factory.mktemp("tutorials")) as running:
        yield running


@pytest.mark.parametrize("name", sorted({page.stem for page in TUTORIALS.glob("*.md")} - {"card-model"}))
def test_a_tutorial_prints_what_it_promises(name, fresh_install, tmp_path):
    if name == "kubernetes":
        program("helm")
    blocks = code_blocks(TUTORIALS / f"{name}.md")
    # These two look for the gateway on its usual port. The other commands work on the store, as a reader's do.
    located = f"FOURTELL_URL={fresh_install.http.base_url} \\g<0>"
    blocks = [(kind, re.sub("(?m)^fourtell (demo|doctor)$", located, code)) for kind, code in blocks]
    printed = Terminal(fresh_install, tmp_path).run(blocks).stdout
    assert re.search(".*".join(PROMISES[name]), printed, re.DOTALL), printed


def test_the_card_tutorial_trains_backtests_serves_and_exports(data, tmp_path_factory, tmp_path):
    for name in ("charges.csv.gz", "disputes.csv.gz"):
        (tmp_path / name).symlink_to(data / "card/psp_export" / name)
    blocks = code_blocks(TUTORIALS / "card-model.md")
    assert not any("--map" in code for _, code in blocks)
    with stack(tmp_path_factory.mktemp("card-tutorial")) as up:
        terminal = Terminal(up, tmp_path)
        _, train, backtest, live = (terminal.run([block]) for block in blocks[:4])
        wait_for(
            lambda: any(version in train.stderr for version in up.call("card/get-quality", {})["replicas"]),
            "the service to switch to the new model",
        )
        score, label, _ = (terminal.run([block]) for block in blocks[4:])

    assert "card_id (card_fingerprint)" in train.stderr and "disputed as fraud: 974" in train.stderr
    figures = dict(re.findall(r"^(\w+) +([\d.]+) *$", backtest.stdout + live.stdout + label.stdout, re.MULTILINE))
    assert int(figures["frauds_caught"]) > int(figures["frauds"]) / 2 and float(figures["review_share"]) < 0.05
    assert (figures["payments_added"], figures["rows"]) == ("38773", "974")
    reply = json.loads(score.stdout)
    assert reply["model"]["version"] in train.stderr
    (decision,) = pl.read_parquet(tmp_path / "decisions.parquet").to_dicts()
    assert (decision["decision_id"], decision["result"]) == (reply["decision_id"], reply["action"])
    assert round(decision["feature_amount"], 2) == 91.26


@pytest.mark.parametrize(
    ("runner", "example"),
    [("python", "client.py"), ("python", "stub.py"), ("sh", "curl.sh"), ("sh", "grpcurl.sh"), ("node", "node.cjs")],
)
def test_an_example_scores_a_payment(runner, example, terminal, gateway):
    if example == "grpcurl.sh":
        program("grpcurl")
    needs(runner != "node" or (FOLDER / "node").exists(), "gRPC for Node; run .ci/deploy-tools")
    assert "ACTION_" in tool(runner, ROOT / "examples" / example, env=terminal.variables | gateway).stdout


def test_every_link_in_the_manual_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page.name,
                    anchor,
                )
