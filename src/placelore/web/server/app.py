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
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from placelore.errors import InputError, ModelFileError, PlaceloreError, did_you_mean
from placelore.settings import checked
from placelore.web.document import Frame
from placelore.web.server import metrics
from placelore.web.server.access import Access, Gate
from placelore.web.server.endpoints import Answer, add_route, response
from placelore.web.server.routes import refusal
from placelore.web.server.serving import Serving
from placelore.web.server.worker import routes

_MOST_PROBLEMS = 5


def create_app(
    models: Sequence[Any],
    access: Access | None = None,
    tiles: str | None = None,
    workers: int = 1,
    watched: Mapping[str, Path] | None = None,
) -> FastAPI:
    """The ASGI application for a ``placelore.Atlas``, a ``placelore.Guide``, or one of each."""
    access = access or Access()
    serving = Serving(models, watched or {}, workers, tiles)
    measured = metrics.Metrics(serving)
    Frame("", tiles=tiles)
    # FastAPI's own pages of docs load their scripts from a CDN, so only the schema is served.
    app = FastAPI(
        title="placelore",
        version=version("placelore"),
        docs_url=None,
        redoc_url=None,
        lifespan=lambda _: serving.running(),
    )
    app.state.serving = serving
    app.add_middleware(Gate, access=access)
    app.add_middleware(measured.middleware)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", summary="Whether the server is up, and up to date. It needs no token.")
    async def health() -> dict[str, str]:
        # A stale server still answers, so its status is 200: a balancer must not drop them all.
        if serving.stale:
            kinds = " and ".join(serving.stale)
            detail = f"The newest {kinds} could not be loaded yet. The server's log says why."
            return {"status": "stale", "detail": detail}
        return {"status": "ok"}

    if access.token:  # For the schema. The gate is what checks it.
        app.router.dependencies.append(Security(HTTPBearer(auto_error=False)))

    @app.get("/info", summary="What the models hold.", response_model=Answer)
    async def info() -> Response:
        return response(serving.current.ready.info)

    @app.get(
        "/metrics",
        summary="Counts and latencies, for Prometheus.",
        response_class=PlainTextResponse,
    )
    async def measures(request: Request) -> Response:
        return measured.response(request.headers.get("accept", ""))

    if "atlas" not in serving.models:

        @app.get("/", summary="The endpoints.")
        async def home() -> dict[str, Any]:
            return {"endpoints": list(app.openapi()["paths"]), "schema": "/openapi.json"}

    for kind, model in serving.models.items():
        for route in routes(type(model), tiles).values():
            add_route(app, serving, kind, route)
    allowed: dict[str, set[str]] = {}
    measured.paths = allowed
    for one in app.routes:
        allowed.setdefault(one.path, set()).update(one.methods)  # type: ignore[attr-defined]
    _explain_errors(app, allowed)
    return app


def _explain_errors(app: FastAPI, allowed: Mapping[str, set[str]]) -> None:
    @app.exception_handler(PlaceloreError)
    async def refused(_: Request, error: PlaceloreError) -> Response:
        return response(refusal(500 if isinstance(error, ModelFileError) else 422, str(error)))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        found = error.errors()[:_MOST_PROBLEMS]
        if found[0]["type"] == "json_invalid" or tuple(found[0]["loc"]) == ("body",):
            return response(
                refusal(
                    400, "The body must be a JSON object, sent with Content-Type: application/json."
                )
            )
        texts = {"extra_forbidden": f"{request.url.path} has no such parameter"}
        where = [".".join(map(str, one["loc"][1:4]))[:100] for one in found]
        said = [
            f"{name}: {texts.get(one['type'], one['msg'])}."
            for name, one in zip(where, found, strict=True)
        ]
        return response(refusal(422, " ".join(said)))

    @app.exception_handler(HTTPException)
    async def unanswered(request: Request, error: HTTPException) -> Response:
        path = request.url.path[:100]
        message = error.detail
        if (
            error.status_code == 405
        ):  # Starlette's own Allow header names only the first route that has the path.
            methods = sorted(allowed.get(path, ()))
            return response(
                refusal(405, f"{path} takes {' or '.join(methods)}."), {"Allow": ", ".join(methods)}
            )
        if error.status_code == 404:
            hint = did_you_mean(path, allowed)
            message = f"This server has no {path}.{hint} /openapi.json lists what it has."
        return response(refusal(error.status_code, message))


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or a message that says why there is none."""
    port = checked("port", port, 0, 65535, whole=True)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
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
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5
    )
    server = uvicorn.Server(config)

    async def serve(listener: socket.socket) -> None:
        # Uvicorn raises a signal again once it has shut down. By then the workers must be gone.
        with server.capture_signals():
            async with app.state.serving.running():
                if not quiet:
                    name = f"[{host}]" if ":" in host else host
                    where = f"http://{name}:{listener.getsockname()[1]}/"
                    print(f"Serving on {where} (Ctrl+C stops it)", file=sys.stderr, flush=True)
                await server.serve([listener])

    with listen(host, port) as listener:
        asyncio.run(serve(listener))
