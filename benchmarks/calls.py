"""Times every call that has an example, and the common commands, on both databases: python -m benchmarks.calls

Each is timed on an empty store and on a full one, so that a call whose time grows with the store stands out.
"""

import itertools
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from secrets import token_hex

import typer

from benchmarks import payments
from benchmarks.traffic import posts
from fourtell.contract import message_class, rules_of
from fourtell.messages import from_json, to_json
from fourtell_gateway.examples import example_of, why_no_example
from fourtell_gateway.routes import Route, all_routes
from harness.postgres import running_postgres
from harness.processes import AUTHORISED, SIGNAL_NAMES, Stack, channel_to, fourtell, stack
from harness.samples import samples

_EXAMPLE_DECISION = "0123456789abcdef0123456789abcdef"
_COMMANDS = (
    "--help",
    "doctor",
    "keys list",
    "models list card",
    "models quality card",
    "card get-policy",
    "features list",
    "sentiment index ACME",
)


def _milliseconds(call: Callable[[], object], times: int = 3) -> float:
    took = []
    for _ in range(times):
        began = time.perf_counter()
        call()
        took.append(time.perf_counter() - began)
    return statistics.median(took) * 1e3


def _example(up: Stack, route: Route) -> dict:
    written = json.dumps(example_of(route.method.input_type))
    if _EXAMPLE_DECISION in written:
        (score,) = (each for each in all_routes() if each.path == f"/v1/{route.signal_name}/score")
        written = written.replace(_EXAMPLE_DECISION, _over_http(up, score, _example(up, score))["decision_id"])
    return json.loads(written)


def _over_http(up: Stack, route: Route, body: dict) -> dict:
    return up.call(route.path.removeprefix("/v1/"), body)


def _bodies(up: Stack, route: Route) -> Iterator[tuple[str, dict]]:
    """The example, and for a list of items also the longest list that is allowed."""
    yield route.path, (body := _example(up, route))
    if "items" in body and (most := rules_of(route.method.input_type.fields_by_name["items"]).repeated.max_items):
        yield f"{route.path} x {most}", body | {"items": body["items"][:1] * most}


def _time_calls(up: Stack) -> dict[str, float]:
    found = {}
    for route in (route for route in all_routes() if not why_no_example(route)):
        for name, body in _bodies(up, route):
            found[f"HTTP {name}"] = _milliseconds(partial(_over_http, up, route, body))
            if route.signal_name in SIGNAL_NAMES:
                request = from_json(body, message_class(route.method.input_type)()).SerializeToString()
                with channel_to(up.grpc_port + SIGNAL_NAMES.index(route.signal_name)) as channel:
                    method = channel.unary_unary(f"/{route.method.containing_service.full_name}/{route.method.name}")
                    found[f"gRPC {name}"] = _milliseconds(partial(method, request, metadata=AUTHORISED))
    variables = {"FOURTELL_URL": up.http.base_url, "FOURTELL_DATABASE_URL": up.database_url}
    for command in _COMMANDS:
        run = partial(fourtell, *command.split(), home=up.home, check=command != "doctor", **variables)
        found[f"fourtell {command}"] = _milliseconds(run, times=1)
    return found


def _fill(up: Stack, thousands: int) -> None:
    """That many thousand payments, a twentieth of them labelled, and fewer texts, stories and contracts."""
    made, texts = payments.payments(1, payments.START, seed=0), itertools.cycle(posts())
    code = samples("ponzi")[-1]["bytecode"]
    for _ in range(thousands):
        items = [to_json(payments.as_request(each)) for each in itertools.islice(made, 1000)]
        results = up.call("card/score-batch", {"items": items})["results"]
        labels = [{"decision_id": each["decision_id"], "fraud": not at % 5} for at, each in enumerate(results[::20])]
        up.call("card/label", {"items": labels})
        up.call("sentiment/score-batch", {"items": [{"text": text} for text in itertools.islice(texts, 50)]})
        now = time.strftime("%FT%TZ", time.gmtime())
        stories = [{"title": f"$ACME {text} {token_hex(4)}", "time": now} for text in itertools.islice(texts, 20)]
        up.call("sentiment/ingest", {"items": stories})
        up.call("ponzi/score-batch", {"items": [{"bytecode": f"{code}63{token_hex(4)}50"} for _ in range(10)]})


def main(thousands: int = 50, shown: int = 25, only: str = "") -> None:
    for database in (name for name in ("SQLite", "PostgreSQL") if only in name):
        with tempfile.TemporaryDirectory() as home, ExitStack() as running:
            server = running.enter_context(running_postgres(durable=True)) if database == "PostgreSQL" else None
            up = running.enter_context(stack(Path(home), FOURTELL_DATABASE_URL=server and server.new_database()))
            empty = _time_calls(up)
            _fill(up, thousands)
            full = _time_calls(up)
        print(f"{database}: {len(full)} calls and commands, with a median of {statistics.median(full.values()):.1f} ms")
        for name in sorted(full, key=full.__getitem__, reverse=True)[:shown]:
            print(f"   {name}: {empty[name]:.0f} ms when empty, {full[name]:.0f} ms when full", flush=True)


if __name__ == "__main__":
    typer.run(main)
