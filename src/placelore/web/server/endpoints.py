"""A route as FastAPI's endpoint, which checks a request and hands it to a worker."""

import asyncio
from collections.abc import Awaitable
from inspect import Parameter, Signature, getdoc
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from placelore.web.server.routes import Reply, Route, refusal
from placelore.web.server.schemas import schema
from placelore.web.server.serving import Serving


class Answer(BaseModel):
    """A table, with the columns of the library's method of the same name."""

    model_config = ConfigDict(extra="allow")
    results: list[dict[str, Any]]
    notes: list[str]
    total: int | None = Field(None, description="Where there is a limit: how many rows there are in all.")


class Problem(BaseModel):
    detail: str


def response(reply: Reply, headers: dict[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if reply.status == 429 else {}
    return Response(reply.body, reply.status, retry | (headers or {}), reply.media_type)


def _is_slow(route: Route, values: dict[str, Any], periods: list[str]) -> bool:
    """Whether regions must be described afresh, or all of them explained."""
    unlearnt = {values.get("period"), values.get("other_period")} - {None, *periods}
    everything = route.path == "/profile" and not values.get("id")
    return bool(route.slow or everything or unlearnt or values.keys() & {"at", "categories"})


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


def add_route(app: FastAPI, serving: Serving, kind: str, route: Route) -> None:
    """Answer GET from the query string, and POST from a JSON body."""
    checked = schema(route.path.title().replace("/", ""), [route.takes or route.function], route.paged)
    for method in route.methods:

        async def endpoint(request: Request, question: BaseModel) -> Response:
            values, headers = {name: value for name, value in question if value is not None}, {}

            async def answer() -> Reply:  # Nothing is awaited between choosing the workers and joining their queue.
                now = serving.current
                headers["X-Placelore-Model"] = now.snapshots[kind].digest
                queue = now.slow if _is_slow(route, values, now.ready.periods) else now.quick
                return await queue.ask((kind, route.path, values), route.seconds)

            return response(await _while_wanted(request, answer()), headers)

        annotations = {"request": Request, "question": Annotated[checked, Query()] if method == "GET" else checked}
        vars(endpoint)["__signature__"] = Signature(
            [Parameter(name, Parameter.KEYWORD_ONLY, annotation=one) for name, one in annotations.items()]
        )
        app.add_api_route(
            route.path, endpoint, methods=[method], summary=(getdoc(route.function) or "").split("\n\n")[0],
            operation_id=method.lower() + route.path.replace("/", "_"), tags=[kind],
            **{"response_model": Answer, "responses": {"4XX": {"model": Problem}}, **route.documented},
        )  # fmt: skip
