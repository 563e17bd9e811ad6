"""The OpenAPI document, derived from the protos when it is first asked for."""

from importlib.metadata import version
from typing import Any

from fourtell.signal import installed_signals
from fourtell_gateway.examples import example_of, why_no_example
from fourtell_gateway.replies import PROBLEM_TYPE, STATUSES
from fourtell_gateway.routes import TOKEN, Route, all_routes
from fourtell_gateway.schemas import Schemas, read_comments

_PROBLEM = {
    "type": "object",
    "description": "An RFC 9457 problem document.",
    "required": ["status", "reason", "detail", "trace_id"],
    "properties": {
        **{name: {"type": "string"} for name in ("type", "title", "detail", "reason", "field", "trace_id")},
        "status": {"type": "integer"},
    },
}
_KEYS = "`fourtell up` writes its first key to `~/.fourtell/api.key`, and `fourtell keys create NAME` makes another."
_ABOUT = f"""\
Every call needs an API key, which you give here with **Authorize**. {_KEYS} The same key opens [the console](console/).

The examples are real calls in your key's namespace. They add sample records, and replace or remove nothing. Where one
names a decision, this page first scores that signal's example, and uses its id.

Every call takes an `X-Timeout-Ms` header, from 1 to 9999999: how long you will wait. Work that is still queued by then
is dropped, and the reply is 504.
"""


def _operation(route: Route, schemas: Schemas, comments: dict[str, str]) -> dict[str, Any]:
    method = route.method
    problem = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    body = {"schema": schemas.reference(method.input_type)}
    if not (no_example := why_no_example(route)):
        body["example"] = example_of(method.input_type)
    answer = {"application/json": {"schema": schemas.reference(method.output_type)}}
    return {
        "operationId": route.signal_name + method.name,
        "tags": [route.signal_name],
        "summary": comments.get(method.full_name, ""),
        "description": no_example,
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {
            "200": {"description": comments.get(method.output_type.full_name, ""), "content": answer},
            **{
                str(status.value): {"description": kind.reason, "content": problem} for kind, status in STATUSES.items()
            },
        },
    }


def openapi_document() -> dict[str, Any]:
    comments = read_comments()
    schemas = Schemas(comments)
    services = {name: signal.service for name, signal in installed_signals().items()} | {"token": TOKEN}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Fourtell", "version": version("fourtell"), "description": _ABOUT},
        "tags": [
            {"name": name, "description": comments.get(service.full_name, "")} for name, service in services.items()
        ],
        "paths": {route.path: {"post": _operation(route, schemas, comments)} for route in all_routes()},
        "security": [{"key": []}],
        "components": {
            "schemas": schemas.by_name | {"Problem": _PROBLEM},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": _KEYS}},
        },
    }
