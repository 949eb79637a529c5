"""The application, and running it on uvicorn."""

import asyncio
import socket
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, StreamingResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.routing import Route

from placelore.errors import InputError, PlaceloreError, did_you_mean
from placelore.settings import checked
from placelore.web.document import api_document
from placelore.web.server.access import Access, Gate
from placelore.web.server.endpoints import REFUSALS, Answer, add_route, response
from placelore.web.server.examples import Examples
from placelore.web.server.maps import Maps
from placelore.web.server.metrics import Metrics
from placelore.web.server.routes import ServedModel, refusal, refusal_for
from placelore.web.server.serving import Serving
from placelore.web.server.worker import routes

# A refusal quotes no more of a request than this.
_MOST_PROBLEMS = 5
_LONGEST_QUOTE = 100
_DEEPEST_LOCATION = 3

_HIGHEST_PORT = 65535
_SHUTDOWN_SECONDS = 5
_ABOUT = (
    "Put the parameters in the query string of a GET, or in the JSON body of a POST. An answer has "
    "its rows in `results`, and any remarks in `notes`. A refusal says why in `detail`. "
    "The examples are made for the models that this server holds now."
)


def create_app(
    models: Sequence[ServedModel],
    access: Access | None = None,
    maps: Maps | None = None,
    workers: int = 1,
    watched: Mapping[str, Path] | None = None,
) -> FastAPI:
    """Make the ASGI application.

    Args:
        models: An atlas, a guide, or one of each.
        access: Who may ask. By default, anyone on this machine may.
        maps: The street tiles of the maps, and the tables that they show.
        workers: How many processes answer the quick requests.
        watched: The files to load again when they change, by their kind of model.
    """
    access = access or Access()
    maps = maps or Maps()
    serving = Serving(models, watched or {}, workers, maps)
    metrics = Metrics(serving)
    # FastAPI's own pages of docs load their scripts from a CDN, and its schema never changes.
    app = FastAPI(
        title="placelore",
        version=version("placelore"),
        description=_ABOUT,
        # This is relative to the schema's address, so it holds under any prefix of a proxy.
        servers=[{"url": "."}],
        openapi_url=None,
        responses=REFUSALS,
        lifespan=lambda _: serving.running(),
    )
    app.state.serving = serving
    app.add_middleware(Gate, access=access)
    app.add_middleware(metrics.middleware)

    _add_health(app, serving)
    if access.token:
        # This only tells the schema that later routes need the token. The gate checks it.
        app.router.dependencies.append(Security(HTTPBearer(auto_error=False)))
    _add_descriptions(app, serving, metrics)
    listed = {}
    for kind, model in serving.models.items():
        offered = routes(type(model), maps).values()
        for route in offered:
            add_route(app, serving, kind, route)
        listed[kind] = [route for route in offered if route.listed]
    _add_manual(app, Examples(serving, listed), has_map="atlas" in serving.models)

    methods_by_path = _methods_by_path(app)
    metrics.paths = methods_by_path.keys()
    _explain_errors(app, methods_by_path)
    return app


def _add_health(app: FastAPI, serving: Serving) -> None:
    @app.head("/health", include_in_schema=False)
    @app.get(
        "/health",
        summary="Whether the server is up, and up to date. It needs no token.",
        tags=["server"],
    )
    async def health() -> dict[str, str]:
        # A stale server still answers, so its status is 200: a balancer must not drop them all.
        if serving.stale:
            kinds = " and ".join(serving.stale)
            detail = f"The newest {kinds} could not be loaded yet. The server's log says why."
            return {"status": "stale", "detail": detail}
        return {"status": "ok"}


def _add_descriptions(app: FastAPI, serving: Serving, metrics: Metrics) -> None:
    """Add the endpoints that describe the server and its models. They need no worker."""

    @app.get("/info", summary="What the models hold.", response_model=Answer, tags=["server"])
    async def info() -> Response:
        return response(serving.current.ready.info)

    @app.get(
        "/metrics",
        summary="Counts and latencies, for Prometheus.",
        response_class=PlainTextResponse,
        tags=["server"],
    )
    async def measures(request: Request) -> Response:
        return metrics.response(request.headers.get("accept", ""))


def _add_manual(app: FastAPI, examples: Examples, has_map: bool) -> None:
    """Add the schema with its examples, and the page that is made from it."""

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        return StreamingResponse(examples.schema_text(app.openapi()), media_type="application/json")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(api_document("/docs"))

    if not has_map:

        @app.get("/", include_in_schema=False)
        async def home(request: Request) -> Response:
            if "text/html" in request.headers.get("accept", ""):
                return HTMLResponse(api_document("/"))
            paths = list(app.openapi()["paths"])
            return JSONResponse({"endpoints": paths, "docs": "/docs", "schema": "/openapi.json"})


def _methods_by_path(app: FastAPI) -> dict[str, set[str]]:
    methods: dict[str, set[str]] = {}
    for route in app.routes:
        assert isinstance(route, Route) and route.methods
        methods.setdefault(route.path, set()).update(route.methods)
    return methods


def _explain_errors(app: FastAPI, methods_by_path: Mapping[str, set[str]]) -> None:
    """Make every error a refusal with one plain message."""

    @app.exception_handler(PlaceloreError)
    async def refused(_: Request, error: PlaceloreError) -> Response:
        return response(refusal_for(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        problems = error.errors()[:_MOST_PROBLEMS]
        first = problems[0]
        if first["type"] == "json_invalid" or tuple(first["loc"]) == ("body",):
            message = "The body must be a JSON object, sent with Content-Type: application/json."
            return response(refusal(400, message))
        sentences = [_described(problem, request.url.path) for problem in problems]
        return response(refusal(422, " ".join(sentences)))

    @app.exception_handler(HTTPException)
    async def unanswered(request: Request, error: HTTPException) -> Response:
        path = request.url.path[:_LONGEST_QUOTE]
        message = error.detail
        headers = {}
        if error.status_code == 405:
            # Starlette's own Allow header names only the first route that has the path.
            methods = sorted(methods_by_path.get(path, ()))
            message = f"{path} takes {' or '.join(methods)}."
            headers["Allow"] = ", ".join(methods)
        elif error.status_code == 404:
            hint = did_you_mean(path, methods_by_path)
            message = f"This server has no {path}.{hint} /docs lists what it has."
        return response(refusal(error.status_code, message), headers)


def _described(problem: Mapping[str, Any], path: str) -> str:
    """Put one of pydantic's problems with a request into a sentence."""
    # The location starts with "query" or "body", which the client need not be told.
    _, *location = problem["loc"]
    name = ".".join(str(step) for step in location[:_DEEPEST_LOCATION])
    if problem["type"] == "extra_forbidden":
        reason = f"{path} has no such parameter"
    else:
        reason = problem["msg"]
    return f"{name[:_LONGEST_QUOTE]}: {reason}."


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise an error that says why there is none."""
    port = checked("port", port, 0, _HIGHEST_PORT, whole=True)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port."
        ) from error
    # asyncio sets this only on sockets that it made. Without it, each reply waits 40 ms for an
    # acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, host: str, port: int, quiet: bool) -> None:
    """Serve until interrupted. Requests are not logged: they hold users' ids and positions."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)

    async def serve(listener: socket.socket) -> None:
        # Uvicorn raises a signal again once it has shut down. By then the workers must be gone.
        with server.capture_signals():
            async with app.state.serving.running():
                if not quiet:
                    _announce(host, listener)
                await server.serve([listener])

    with listen(host, port) as listener:
        asyncio.run(serve(listener))


def _announce(host: str, listener: socket.socket) -> None:
    # The port is asked of the socket, since the system chooses one for port 0.
    _, port, *_ = listener.getsockname()
    name = f"[{host}]" if ":" in host else host
    print(f"Serving on http://{name}:{port}/ (Ctrl+C stops it)", file=sys.stderr, flush=True)
