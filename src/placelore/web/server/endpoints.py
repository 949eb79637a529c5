"""A route as FastAPI's endpoint, which checks a request and hands it to a worker."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from placelore.interface import Endpoint, summary
from placelore.web.server.routes import GEOJSON, Reply, Route, refusal
from placelore.web.server.schemas import given_values, schema
from placelore.web.server.serving import Serving
from placelore.web.server.worker import Question

# nginx logs this status when a client leaves before its answer. Only the server's metrics see it.
_CLIENT_LEFT = 499
_TOO_MANY_REQUESTS = 429


class Answer(BaseModel):
    """A table, with the columns of the library's method of the same name."""

    model_config = ConfigDict(extra="allow")
    results: list[dict[str, Any]]
    notes: list[str]
    total: int | None = Field(
        None, description="Where there is a limit: how many rows there are in all."
    )


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


def _refusals(meanings: dict[int | str, str]) -> dict[int | str, dict[str, Any]]:
    """Describe statuses for OpenAPI. A refusal is JSON, also where the answer would be a page."""
    content = {"application/json": {"schema": Problem.model_json_schema()}}
    return {status: {"description": text, "content": content} for status, text in meanings.items()}


REFUSALS = _refusals({"4XX": "The request was refused."})  # At any path.
_FAILURES = _refusals(
    {
        500: "The server failed, or its model is damaged.",
        503: "The query passed its time limit, or its worker ended.",
    }
)
_AS_GEOJSON: dict[int | str, dict[str, Any]] = {
    200: {"content": {GEOJSON: {"schema": {"type": "object", "title": "FeatureCollection"}}}}
}


def response(reply: Reply, headers: dict[str, str] | None = None) -> Response:
    """Turn a reply into FastAPI's response."""
    headers = dict(headers or {})
    if reply.status == _TOO_MANY_REQUESTS:
        headers["Retry-After"] = "1"
    return Response(reply.body, reply.status, headers, reply.media_type)


def add_route(app: FastAPI, serving: Serving, kind: str, route: Route) -> None:
    """Answer a route of one kind of model: GET from the query string, and POST from a JSON body."""
    endpoint = route.endpoint
    request_type = schema(route)

    # FastAPI reads and checks the body, because of the type of this parameter.
    async def post(request: Request, body: request_type) -> Response:  # type: ignore[valid-type]
        values = given_values(body)
        headers = {}

        async def answer() -> Reply:
            # A generation is one version of the models, with its workers. Nothing is awaited
            # between choosing it and joining its queue, so a reload cannot retire it in between.
            generation = serving.current
            headers["X-Placelore-Model"] = generation.snapshots[kind].digest
            if _is_slow(endpoint, values, generation.ready.periods):
                queue = generation.slow
            else:
                queue = generation.quick
            return await queue.ask(Question(kind, endpoint.path, values), route.seconds)

        reply = await _unless_client_leaves(request, answer())
        return response(reply, headers)

    async def get(request: Request) -> Response:
        return await post(request, _from_query(request, request_type))

    for method in endpoint.methods:
        in_query = method == "GET"
        app.add_api_route(
            endpoint.path,
            get if in_query else post,
            methods=[method],
            summary=summary(route.function),
            operation_id=method.lower() + endpoint.path.replace("/", "_"),
            tags=[kind],
            openapi_extra={"parameters": _query_parameters(request_type)} if in_query else None,
            response_model=None if route.gives_page else Answer,
            response_class=HTMLResponse if route.gives_page else JSONResponse,
            responses=_FAILURES | _AS_GEOJSON if route.gives_shapes else _FAILURES,
            include_in_schema=route.listed,
        )


def _is_slow(endpoint: Endpoint, values: dict[str, Any], learnt_periods: list[str]) -> bool:
    """Say whether a request needs more than a look-up, and so goes to the workers for slow work."""
    if endpoint.slow:
        return True
    # The scores at a position, or for the user's own categories, are not stored.
    if "at" in values or "categories" in values:
        return True
    # Without an id, every region is profiled.
    if endpoint.path == "/profile" and not values.get("id"):
        return True
    # The regions must be described afresh for any hours that the atlas was not built with.
    periods = [values[name] for name in ("period", "other_period") if name in values]
    return any(period not in learnt_periods for period in periods)


async def _unless_client_leaves(request: Request, answer: Awaitable[Reply]) -> Reply:
    """Wait for an answer, and cancel it if the client disconnects first."""
    work = asyncio.ensure_future(answer)
    disconnection = asyncio.ensure_future(_disconnection(request))
    disconnection.add_done_callback(lambda _: work.cancel())
    try:
        await asyncio.wait([work])
    finally:
        disconnection.cancel()
    if work.cancelled():
        return refusal(_CLIENT_LEFT, "The client left.")
    return work.result()


async def _disconnection(request: Request) -> None:
    while True:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            return


def _from_query(request: Request, request_type: type[BaseModel]) -> BaseModel:
    """Read and check a query string.

    FastAPI's own reading is slower, and in many releases loses a list's earlier values.
    """
    lists: dict[str, list[str]] = {}
    for name, value in request.query_params.multi_items():
        lists.setdefault(name, []).append(value)
    given: dict[str, str | list[str]] = {}
    for name, values in lists.items():
        given[name] = values if len(values) > 1 else values[0]

    try:
        return request_type.model_validate(given)
    except ValidationError as error:
        # FastAPI starts the location of a problem with the part of the request that it is in.
        problems = [{**problem, "loc": ("query", *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from None


def _query_parameters(request_type: type[BaseModel]) -> list[dict[str, Any]]:
    """Describe the parameters of a query string for OpenAPI."""
    schemas = request_type.model_json_schema()["properties"]
    return [
        {
            "name": name,
            "in": "query",
            "required": request_type.model_fields[name].is_required(),
            "schema": value_schema,
        }
        for name, value_schema in schemas.items()
    ]
