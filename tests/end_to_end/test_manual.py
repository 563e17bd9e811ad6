"""The manual's commands and the examples, run as they are written."""

import re
import sys

import pytest

from harness.needs import ROOT, needs
from harness.processes import KEY, environment
from tests.support.tools import FOLDER, PATH, program, tool

PAGES = [
    "README.md",
    *(
        f"docs/reference/{name}.md"
        for name in ("api", "console", "decisions", "sentiment", "sentiment-index", "sarcasm")
    ),
]


@pytest.fixture
def as_a_user(in_process, tmp_path):
    (tmp_path / ".fourtell").mkdir()
    (tmp_path / ".fourtell/api.key").write_text(KEY)
    addresses = {"FOURTELL_URL": in_process.http.base_url, "FOURTELL_CARD_ADDRESS": f"127.0.0.1:{in_process.grpc_port}"}
    variables = environment(
        in_process.home, HOME=tmp_path, PATH=PATH, NODE_PATH=FOLDER / "node/node_modules", **addresses
    )
    return {"cwd": tmp_path, "env": variables}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_work(page, in_process, as_a_user):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    # `make` and `pip` are what the tests of the wheel stand for.
    runnable = [(kind, code) for kind, code in blocks if not code.startswith(("make ", "pip "))]
    assert runnable
    for kind, code in runnable:
        code = code.replace("curl localhost:8080", f"curl --fail-with-body {in_process.http.base_url}").replace(
            ".venv/bin/", ""
        )
        tool(*(("sh", "-e") if kind == "sh" else (sys.executable,)), "-c", code, **as_a_user)


@pytest.mark.parametrize(
    ("runner", "example"),
    [("python", "client.py"), ("python", "stub.py"), ("sh", "curl.sh"), ("sh", "grpcurl.sh"), ("node", "node.cjs")],
)
def test_an_example_scores_a_payment(runner, example, as_a_user):
    if example == "grpcurl.sh":
        program("grpcurl")
    needs(runner != "node" or (FOLDER / "node").exists(), "gRPC for Node; run .ci/deploy-tools")
    assert "ACTION_" in tool(runner, ROOT / "examples" / example, **as_a_user).stdout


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
