"""A route as FastAPI's endpoint, which checks a request and hands it to a worker."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from placelore.interface import Endpoint, summary
from placelore.web.server.routes import Reply, Route, refusal
from placelore.web.server.schemas import schema
from placelore.web.server.serving import Serving


class Answer(BaseModel):
    """A table, with the columns of the library's method of the same name."""

    model_config = ConfigDict(extra="allow")
    results: list[dict[str, Any]]
    notes: list[str]
    total: int | None = Field(
        None, description="Where there is a limit: how many rows there are in all."
    )


class Problem(BaseModel):
    detail: str


def response(reply: Reply, headers: dict[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if reply.status == 429 else {}
    return Response(reply.body, reply.status, retry | (headers or {}), reply.media_type)


def _is_slow(endpoint: Endpoint, values: dict[str, Any], periods: list[str]) -> bool:
    """Whether regions must be described afresh, or all of them explained."""
    unlearnt = {values.get("period"), values.get("other_period")} - {None, *periods}
    everything = endpoint.path == "/profile" and not values.get("id")
    return bool(endpoint.slow or everything or unlearnt or values.keys() & {"at", "categories"})


async def _gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _while_wanted(request: Request, answer: Awaitable[Reply]) -> Reply:
    work, gone = asyncio.ensure_future(answer), asyncio.ensure_future(_gone(request))
    gone.add_done_callback(lambda _: work.cancel())
    try:
        await asyncio.wait([work])
    finally:
        gone.cancel()
    return refusal(499, "The client left.") if work.cancelled() else work.result()


def _from_query(request: Request, checked: type[BaseModel]) -> BaseModel:
    """FastAPI's own reading is slower, and in many releases loses a list's earlier values."""
    given: dict[str, list[str]] = {}
    for name, value in request.query_params.multi_items():
        given.setdefault(name, []).append(value)
    try:
        return checked.model_validate(
            {name: some if len(some) > 1 else some[0] for name, some in given.items()}
        )
    except ValidationError as error:
        raise RequestValidationError(
            [{**one, "loc": ("query", *one["loc"])} for one in error.errors()]
        ) from None


def _query_parameters(checked: type[BaseModel]) -> list[dict[str, Any]]:
    """As OpenAPI describes them."""
    return [
        {
            "name": name,
            "in": "query",
            "required": checked.model_fields[name].is_required(),
            "schema": one,
        }
        for name, one in checked.model_json_schema()["properties"].items()
    ]


def add_route(app: FastAPI, serving: Serving, kind: str, route: Route) -> None:
    """Answer GET from the query string, and POST from a JSON body."""
    endpoint = route.endpoint
    checked = schema(route)

    async def post(request: Request, question: checked) -> Response:  # type: ignore[valid-type]
        values, headers = (
            {name: value for name, value in vars(question).items() if value is not None},
            {},
        )

        async def answer() -> (
            Reply
        ):  # Nothing is awaited between choosing the workers and joining their queue.
            now = serving.current
            headers["X-Placelore-Model"] = now.snapshots[kind].digest
            queue = now.slow if _is_slow(endpoint, values, now.ready.periods) else now.quick
            return await queue.ask((kind, endpoint.path, values), route.seconds)

        return response(await _while_wanted(request, answer()), headers)

    async def get(request: Request) -> Response:
        return await post(request, _from_query(request, checked))

    responses: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}}
    if route.gives_page:
        responses[200] = {"content": {"text/html": {}}}
    for method in endpoint.methods:
        in_query = method == "GET"
        app.add_api_route(
            endpoint.path,
            get if in_query else post,
            methods=[method],
            summary=summary(route.function),
            operation_id=method.lower() + endpoint.path.replace("/", "_"),
            tags=[kind],
            openapi_extra={"parameters": _query_parameters(checked)} if in_query else None,
            response_model=None if route.gives_page else Answer,
            responses=responses,
            include_in_schema=route.listed,
        )
