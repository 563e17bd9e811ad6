"""The gateway's routes: the API, its docs, health and the console."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from starlette import routing
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from swagger_ui_bundle import swagger_ui_path

from fourtell.errors import InvalidInput, NotFound
from fourtell.settings import Settings
from fourtell.telemetry.calls import ObservedCall
from fourtell_gateway.backends import Backends
from fourtell_gateway.forwarding import Forwarder
from fourtell_gateway.openapi import openapi_document
from fourtell_gateway.replies import json_reply, problem_reply
from fourtell_gateway.routes import all_routes

_DOCS_PAGE = Path(__file__).with_name("docs.html")
_CONSOLE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


class _Console(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_CONSOLE_HEADERS)
        return response


async def _no_such_route(request: Request, refusal: Any) -> Response:
    status = HTTPStatus(refusal.status_code)
    error = (
        NotFound("there is no such route; /docs lists them")
        if status == HTTPStatus.NOT_FOUND
        else InvalidInput("this route does not take that method; /docs lists them")
    )
    with ObservedCall("no route", request.headers.get("traceparent")) as call:
        raise error
    response = problem_reply(error, call.trace_id, status)
    response.headers.update(refusal.headers or {})
    return response


async def _ready(request: Request) -> Response:
    services = await request.state.backends.readiness()
    ready = all(services.values())
    return json_reply({"ready": ready, "services": services}, 200 if ready else 503)


async def _alive(_: Request) -> Response:
    return json_reply({"alive": True})


async def _call_api(scope: Scope, receive: Receive, send: Send, route: Any) -> None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in reversed(scope["headers"])}
    # Cancelled means that the caller has left.
    with suppress(asyncio.CancelledError):
        response = await scope["state"]["forwarder"].answer(route, headers, receive)
        await response(scope, receive, send)


def build_app(settings: Settings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Any]]:
        backends = Backends(settings)
        yield {"backends": backends, "forwarder": Forwarder(settings, backends)}
        await backends.close()

    document, api = cache(openapi_document), {route.path: route for route in all_routes()}
    routes = [
        # Only so that another method is refused with 405: a POST never gets this far.
        *(routing.Route(path, _alive, methods=["POST"]) for path in api),
        routing.Route("/readyz", _ready),
        routing.Route("/healthz", _alive),
        routing.Route("/openapi.json", lambda _: json_reply(document())),
        routing.Route("/docs", lambda _: FileResponse(_DOCS_PAGE)),
        *(routing.Route(path, lambda _: RedirectResponse("console/")) for path in ("/", "/console")),
        routing.Mount("/console", _Console(directory=Path(__file__).with_name("console"), html=True)),
        routing.Mount("/swagger", StaticFiles(directory=swagger_ui_path)),
    ]
    handlers: Any = dict.fromkeys((404, 405), _no_such_route)
    pages = Starlette(routes=routes, lifespan=lifespan, exception_handlers=handlers)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        """API calls are found by one look-up, and pass no router or middleware."""
        if scope.get("method") == "POST" and scope["path"] in api:
            await _call_api(scope, receive, send, api[scope["path"]])
        else:
            await pages(scope, receive, send)

    return app
