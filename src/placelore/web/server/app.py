"""The application, and running it on uvicorn."""

import pickle
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import pandas as pd
import uvicorn
from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from placelore.errors import InputError, ModelFileError, PlaceloreError, UnknownIdError, did_you_mean
from placelore.settings import checked
from placelore.web.document import Frame
from placelore.web.pages import atlas_page
from placelore.web.server import atlas_routes, guide_routes
from placelore.web.server.access import Access, Gate
from placelore.web.server.routes import Answer, Lane, Route, add_route, declared_routes

_MOST_PROBLEMS = 5


def _by_kind(models: Sequence[Any]) -> dict[str, Any]:
    found = {type(model).__name__.lower(): model for model in models}
    if not models or len(found) < len(models):
        raise InputError("Serve an atlas, a guide, or one of each. For more, start a server on another --port.")
    for model in models:  # A damaged file is found now, and may be replaced while the server runs.
        pickle.dumps(model)
    return found


def create_app(models: Sequence[Any], access: Access | None = None, tiles: str | None = None) -> FastAPI:
    """The ASGI application for a ``placelore.Atlas``, a ``placelore.Guide``, or one of each."""
    access, served = access or Access(), _by_kind(models)
    Frame("", tiles=tiles)
    facts = pd.concat([model.info().assign(model=kind) for kind, model in served.items()]).to_dict("records")
    lanes = {kind: Lane(model) for kind, model in served.items()}
    if "atlas" in served:
        lanes["slow"] = Lane(served["atlas"])

    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        with threadpool_limits(1, user_api="blas"):  # Held throughout, or one lane's job would change another's sums.
            yield
        for lane in lanes.values():
            lane.close()

    # FastAPI's own pages of docs load their scripts from a CDN, so only the schema is served.
    app = FastAPI(title="placelore", version=version("placelore"), docs_url=None, redoc_url=None, lifespan=running)
    app.add_middleware(Gate, access=access)
    _explain_errors(app)

    @app.get("/health", summary="Whether the server is up. It needs no token.")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    if access.token:  # For the schema. The gate is what checks it.
        app.router.dependencies.append(Security(HTTPBearer(auto_error=False)))

    @app.get("/info", summary="What the models hold.", response_model=Answer, response_model_exclude_unset=True)
    async def info() -> dict[str, Any]:
        return {"results": facts, "notes": []}

    @cache
    def map_of(atlas: Any) -> bytes:
        return atlas_page(atlas, tiles=tiles, served=True).html.encode()

    @app.get("/", summary="The atlas's map.", response_class=HTMLResponse)
    async def home() -> Response:
        if "atlas" not in served:
            return JSONResponse({"endpoints": list(app.openapi()["paths"]), "schema": "/openapi.json"})
        return HTMLResponse(await lanes["slow"].ask(map_of))

    def suited(route: Route, values: dict[str, Any]) -> Lane:
        """Work that takes seconds has a lane of its own, so that look-ups never wait for it."""
        named = [None, *served["atlas"].model.recipe.periods]
        learnt = values.get("period") in named and values.get("other_period") in named
        many = route.path == "/profile" and not values.get("id")
        return lanes["slow" if route.slow or many or not learnt or values.keys() & {"at", "categories"} else "atlas"]

    for kind, model in served.items():
        own = atlas_routes.ROUTES if kind == "atlas" else guide_routes.routes(type(model), tiles)
        for route in {route.path: route for route in [*declared_routes(type(model)), *own]}.values():
            add_route(app, route, kind, suited if kind == "atlas" else lambda *_: lanes["guide"])
    return app


def _explain_errors(app: FastAPI) -> None:
    """Every refusal is ``{"detail": "one plain message"}``."""

    def problem(status: int, message: str, headers: Any = None) -> Response:
        return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)

    @app.exception_handler(PlaceloreError)
    async def refused(_: Request, error: PlaceloreError) -> Response:
        status = 404 if isinstance(error, UnknownIdError) else 500 if isinstance(error, ModelFileError) else 422
        return problem(status, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        found = error.errors()[:_MOST_PROBLEMS]
        if found[0]["type"] == "json_invalid" or tuple(found[0]["loc"]) == ("body",):
            return problem(400, "The body must be a JSON object, sent with Content-Type: application/json.")
        texts = {"extra_forbidden": f"{request.url.path} has no such parameter"}
        where = [".".join(map(str, one["loc"][1:4]))[:100] for one in found]
        said = [f"{name}: {texts.get(one['type'], one['msg'])}." for name, one in zip(where, found, strict=True)]
        return problem(422, " ".join(said))

    @app.exception_handler(HTTPException)
    async def unanswered(request: Request, error: HTTPException) -> Response:
        path, paths = request.url.path[:100], app.openapi()["paths"]
        messages = {
            404: f"This server has no {path}.{did_you_mean(path, paths)} /openapi.json lists what it has.",
            405: f"{path} takes {' or '.join(paths.get(path, ['post'])).upper()}.",
        }
        return problem(error.status_code, messages.get(error.status_code, error.detail), error.headers)


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or a message that says why there is none."""
    port = checked("port", port, 0, 65535, whole=True)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port.") from error
    # asyncio sets this only on sockets that it made. Without it, each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(models: Sequence[Any], access: Access, port: int, tiles: str | None, quiet: bool) -> None:
    """Serve until interrupted. Requests are not logged, since their addresses hold users' ids and positions."""
    app = create_app(models, access, tiles)
    with listen(access.host, port) as listener:
        if not quiet:
            host = f"[{access.host}]" if ":" in access.host else access.host
            print(
                f"Serving on http://{host}:{listener.getsockname()[1]}/ (Ctrl+C stops it)", file=sys.stderr, flush=True
            )
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])
