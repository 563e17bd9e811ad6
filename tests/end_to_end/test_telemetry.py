import json
import os
from concurrent.futures import ThreadPoolExecutor

import httpx
from prometheus_client.parser import text_string_to_metric_families

from harness.processes import wait_for
from harness.samples import GOOD_NEWS, payment
from tests.support.leaks import CARD_NUMBER
from tests.support.store import every_row

CALLER_SPAN = "00f067aa0ba902b7"


def traced(up, route, body):
    trace_id = os.urandom(16).hex()
    reply = up.http.post(f"/v1/{route}", json=body, headers={"traceparent": f"00-{trace_id}-{CALLER_SPAN}-01"})
    assert reply.json()["trace_id"] == trace_id
    return trace_id, reply.json()


def wait_for_paths(collector, trace_id, expected):
    wait_for(lambda: expected <= collector.paths(trace_id, CALLER_SPAN), f"spans {expected}", seconds=30)
    assert all(span.parent_id for span in collector.spans if span.trace_id == trace_id)


def test_one_trace_runs_from_the_caller_to_sql_and_tritons_compute(on_triton, collector):
    wait_for(lambda: "fallback" not in on_triton.call("card/score", payment()), "card to be on Triton")
    calls = [traced(on_triton, "card/score", payment()) for _ in range(8)]
    service = ("fourtell-gateway:POST /v1/card/score", "fourtell-card:fourtell.card.v1.CardService/Score")
    stages = ("sql.lock", "sql.history", "inference", "sql.commit")
    for trace_id, _ in calls:
        wait_for_paths(collector, trace_id, {(*service, f"fourtell-card:{stage}") for stage in stages})
    triton = ("triton:InferRequest", f"triton:card_{calls[0][1]['model']['version']}", "triton:compute")
    whole = (*service, "fourtell-card:inference", *triton)
    # Triton 2.51 leaves its spans out of about one trace in thirty.
    wait_for(
        lambda: sum(whole in collector.paths(trace_id, CALLER_SPAN) for trace_id, _ in calls) >= 4, "Triton's spans", 30
    )


def test_sentiments_call_to_sarcasm_is_in_its_trace(up, collector):
    trace_id, _ = traced(up, "sentiment/score", {"text": GOOD_NEWS})
    sentiment = (
        "fourtell-gateway:POST /v1/sentiment/score",
        "fourtell-sentiment:fourtell.sentiment.v1.SentimentService/Score",
    )
    sarcasm = (*sentiment, "fourtell-sarcasm:fourtell.sarcasm.v1.SarcasmService/Score")
    wait_for_paths(
        collector, trace_id, {(*sentiment, "fourtell-sentiment:inference"), (*sarcasm, "fourtell-sarcasm:sql.commit")}
    )


def test_callers_that_share_a_batch_keep_their_own_traces(up, collector):
    with ThreadPoolExecutor(12) as pool:
        traces = list(
            pool.map(lambda number: traced(up, "card/score", payment(card_id=f"crowd {number}"))[0], range(12))
        )
    service = ("fourtell-gateway:POST /v1/card/score", "fourtell-card:fourtell.card.v1.CardService/Score")
    for trace_id in traces:
        wait_for_paths(
            collector, trace_id, {(*service, "fourtell-card:inference"), (*service, "fourtell-card:sql.commit")}
        )


def test_logs_are_json_with_the_trace_id_of_an_error_too(up):
    trace_id, _ = traced(up, "card/score", {"card_id": "c"})
    lines = [json.loads(line) for line in up.log.read_text().splitlines() if trace_id in line]
    assert {(line["service"], line["outcome"]) for line in lines} == {
        ("fourtell-gateway", "INVALID_INPUT"),
        ("fourtell-card", "INVALID_INPUT"),
    }


def test_every_process_has_metrics(up):
    up.call("card/score", payment())
    totals = {}
    for target in json.loads((up.home / "metrics-targets.json").read_text()):
        page = httpx.get(f"http://{target['targets'][0]}/metrics", trust_env=False).text
        families = text_string_to_metric_families(page)
        totals[target["labels"]["process"]] = {
            family.name: sum(sample.value for sample in family.samples) for family in families
        }
    assert all("fourtell_calls" in totals[name] for name in ("card", "ponzi", "sentiment", "sarcasm", "gateway"))
    assert totals["card"]["fourtell_calls"] > 0 and totals["gateway"]["fourtell_calls"] > 0
    assert "triton" not in totals or totals["triton"]["nv_inference_count"] > 0


def test_a_card_number_reaches_no_store_log_trace_or_reply(up, collector):
    number, spaced = CARD_NUMBER, "4539 1488 0343 6467"
    everywhere = payment(
        card_id=number, transaction_id=f"t-{number}", merchant=f"Shop {spaced}", category=number, explain=True
    )
    everywhere["attributes"] = {"note": f"card {spaced} exp 12/29", number: 1, "as_number": int(number)}
    calls = [
        ("card/score", everywhere),
        ("card/score", everywhere | {"amount": 1}),
        ("card/record", {"items": [everywhere | {"transaction_id": number}]}),
        ("card/label", {"items": [{"transaction_id": number, "fraud": True, "source": number}]}),
        ("card/get-decision", {"transaction_id": f"t-{number}"}),
        ("card/set-policy", {"policy": {"block": {"card_ids": [number], "merchants": [number]}}}),
        ("card/get-policy", {}),
        *(
            ("card/score", payment(**{field: spaced}))
            for field in ("time", "currency", "time_zone", "explain", "amount")
        ),
        ("card/score", payment(amount=int(number))),
        ("card/score", {number: 1}),
        ("sentiment/score", {"text": f"My card {spaced} was charged twice", "entity": number}),
        ("sarcasm/score", {"text": f"Lovely, {number} again", "context": [spaced]}),
        ("ponzi/score", {"bytecode": spaced}),
        (number, {}),
    ]
    traces, replies = zip(*(traced(up, route, body) for route, body in calls), strict=True)
    wait_for(lambda: set(traces) <= {span.trace_id for span in collector.spans}, "the spans")
    assert replies[4]["payment"]["merchant"].startswith("Shop [card number ending 6467 #")
    places = [replies, every_row(up.database_url), up.log.read_text(), [span.text for span in collector.spans]]
    for place in map(str, places):
        assert number not in place and spaced not in place


def test_a_reply_says_where_its_time_went(in_process):
    timing = in_process.http.post("/v1/card/score", json=payment()).headers["server-timing"]
    assert {"queue", "inference", "sql.commit", "total"} <= {part.split(";dur=")[0] for part in timing.split(", ")}


def test_a_callers_decision_not_to_sample_is_respected(up, collector):
    unsampled = os.urandom(16).hex()
    reply = up.http.post("/v1/card/score", json=payment(), headers={"traceparent": f"00-{unsampled}-{CALLER_SPAN}-00"})
    later, _ = traced(up, "card/score", payment())
    wait_for_paths(
        collector,
        later,
        {
            (
                "fourtell-gateway:POST /v1/card/score",
                "fourtell-card:fourtell.card.v1.CardService/Score",
                "fourtell-card:sql.commit",
            )
        },
    )
    assert reply.json()["trace_id"] == unsampled and unsampled not in {span.trace_id for span in collector.spans}
