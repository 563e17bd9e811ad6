import asyncio
import json
import subprocess
import sys

import pytest

from fourtell.client import AsyncClient, Client, card, errors, sarcasm
from harness.needs import ROOT
from harness.processes import KEY, environment, free_port
from harness.samples import DULL_NEWS, GOOD_NEWS, SARCASM, samples
from tests.support.web import serving


def problem(status, reason):
    body = json.dumps({"reason": reason, "detail": "no", "trace_id": "abc"}).encode()
    return status, {"content-type": "application/problem+json", "retry-after": "0"}, body


def test_both_clients_score_stream_in_order_and_raise_typed_errors(in_process):
    url, texts = str(in_process.http.base_url), [sarcasm.ScoreRequest(text=text) for text in (SARCASM, "", DULL_NEWS)]

    async def asynchronously():
        async def each():
            for text in texts:
                yield text

        async with AsyncClient(url, KEY) as client:
            return [reply async for reply in client.sarcasm.stream(each(), batch=2)], await client.sarcasm.score(
                texts[0]
            )

    with Client(url, KEY) as client:
        streamed = list(client.sarcasm.stream(iter(texts), batch=2))
        with pytest.raises(errors.InvalidInput) as refusal:
            client.card.score(card.ScoreRequest(card_id="c"))
    awaited, single = asyncio.run(asynchronously())
    for replies in (streamed, awaited):
        assert [(each.sarcastic, each.error.field) for each in replies] == [(True, ""), (False, "text"), (False, "")]
    assert single.sarcastic and refusal.value.field == "amount" and len(refusal.value.trace_id) == 32


def test_a_payment_whose_reply_was_lost_is_retried_and_counts_once(in_process):
    lost = []

    def lossy(request):
        reply = in_process.http.post(request.path, content=request.body)
        lost.append(int(request.headers["x-timeout-ms"]))
        return (502, {}, b"Bad Gateway") if len(lost) < 3 else (200, {}, reply.content)

    with serving(lossy) as url, Client(url, KEY) as client:
        counts = [
            client.card.score(card.ScoreRequest(card_id="lossy", amount=5, explain=True)).features["card_count_24h"]
            for _ in range(2)
        ]
    assert counts == [0, 1] and lost[0] > lost[1] > lost[2]


@pytest.mark.parametrize("payment", [{}, {"transaction_id": ""}, {"transactionId": None}, {"transactionId": "own"}])
@pytest.mark.parametrize("route", ["card/score", "card/score-batch"])
def test_a_payment_in_json_is_retried_under_one_id(route, payment):
    sent, body = [], {"items": [dict(payment)]} if route.endswith("batch") else dict(payment)

    def lossy(request):
        document = json.loads(request.body)
        sent.extend(list(each.values()) for each in document.get("items", [document]))
        return problem(503, "UNAVAILABLE") if len(sent) == 1 else (200, {}, b"{}")

    with serving(lossy) as url, Client(url, KEY) as client:
        client.post(route, body)
    (first,), (second,) = sent
    assert first and first == second == (payment.get("transactionId") or first)
    assert body.get("items", [body]) == [payment]


def test_a_change_that_may_have_been_made_is_not_repeated():
    answers = [problem(429, "OVERLOADED"), problem(503, "UNAVAILABLE"), (200, {}, b"{}")]
    with serving(lambda request: answers.pop(0)) as url, Client(url, KEY) as client, pytest.raises(errors.Unavailable):
        client.post("card/rollback-model", {})
    assert len(answers) == 1
    with Client(f"http://127.0.0.1:{free_port()}", KEY, timeout=0.3) as client, pytest.raises(errors.Unavailable):
        client.post("card/get-key", {})


def test_the_small_wheel_works_without_the_server(in_process, tmp_path):
    def run(*command):
        variables = environment(tmp_path, FOURTELL_URL=in_process.http.base_url)
        return subprocess.run(
            list(map(str, command)), cwd=tmp_path, env=variables, check=True, capture_output=True, text=True
        ).stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT / "client")
    (wheel,), python = tmp_path.glob("*.whl"), tmp_path / "env/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-compile",
        "--constraint",
        ROOT / "constraints.txt",
        wheel,
    )
    assert wheel.stat().st_size < 300_000 and not list((tmp_path / "env").glob("lib/*/site-packages/numpy"))
    assert "ACTION_" in run(python, ROOT / "examples/client.py")


def test_a_token_is_assessed_by_three_signals_in_one_trace(in_process):
    reply = in_process.http.post(
        "/v1/token/assess", json={"contract": samples("ponzi")[0], "posts": [GOOD_NEWS, SARCASM]}
    )
    found = reply.json()
    assert (found["partial"], found["ponzi"]["verdict"]) == (False, "VERDICT_NO_SIGN")
    assert found["posts"][0]["sentiment"]["score"] > 0 and found["posts"][1]["sarcasm"]["sarcastic"]
    parts = (found["ponzi"], found["posts"][0]["sentiment"], found["posts"][0]["sarcasm"])
    assert {part["trace_id"] for part in parts} == {found["trace_id"]} and found["finding"] == "FINDING_NO_SIGN"
    posts = ["🚀 Guaranteed 4% daily, zero risk", "withdrawals are frozen, this is a scam"]
    found = in_process.http.post("/v1/token/assess", json={"contract": samples("ponzi")[0], "posts": posts}).json()
    assert found["finding"] == "FINDING_HIGH_RISK" and [each["posts"] for each in found["reasons"]] == [[1], [0]]
    assert found["posts"][0]["promised_returns"][-1] == {"text": "zero risk", "start": 23, "end": 32}
    assert in_process.http.post("/v1/token/assess", json={"contract": {"bytecode": "zz"}}).status_code == 400


def test_a_page_that_is_not_the_gateways_is_no_answer():
    with serving(lambda _: (200, {}, b"Sign in")) as url, pytest.raises(errors.Unavailable, match="other than"):
        Client(url, KEY).post("card/set-policy", {})
