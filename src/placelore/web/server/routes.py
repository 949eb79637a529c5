"""Turning a function of a model into an endpoint."""

import asyncio
import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from inspect import Parameter, Signature, getdoc
from typing import Annotated, Any

import numpy as np
import pandas as pd
from fastapi import FastAPI, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from placelore.query import call, parameters, queries
from placelore.web.server.schemas import schema

MAX_WAITING = 64


class Answer(BaseModel):
    """A table, with the columns of the library's method of the same name."""

    model_config = ConfigDict(extra="allow")
    results: list[dict[str, Any]]
    notes: list[str]
    total: int | None = Field(None, description="Where there is a limit: how many rows there are in all.")


class Problem(BaseModel):
    detail: str


class Lane:
    """A model and the one thread that asks it, so that answers and memory do not depend on who else is asking."""

    def __init__(self, model: Any) -> None:
        self.model, self._thread, self._waiting = model, ThreadPoolExecutor(1), 0

    async def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._waiting >= MAX_WAITING:
            raise HTTPException(429, f"{MAX_WAITING} such requests are waiting. Try again soon.", {"Retry-After": "1"})
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(function, self.model, *arguments))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def _page(table: pd.DataFrame, offset: int, limit: int) -> pd.DataFrame:
    rows = table.iloc[offset : offset + limit]
    notes = list(table.attrs.get("notes", []))
    if (left := len(table) - offset - len(rows)) > 0:
        notes.append(f"{left:,} more rows follow. Ask again with offset={offset + len(rows)}.")
    rows.attrs = {**table.attrs, "notes": notes, "total": len(table)}
    return rows


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        columns = [[_plain(cell) for cell in cells.tolist()] for _, cells in value.items()]
        return [dict(zip(value.columns, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, dict):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_plain(one) for one in value]
    if isinstance(value, float | np.floating):
        return float(value) if np.isfinite(value) else None
    return None if value is pd.NA else value.item() if isinstance(value, np.generic) else value


def _reply(result: pd.DataFrame | Response) -> Response:
    if isinstance(result, Response):
        return result
    body = _plain({"results": result, "notes": [], **result.attrs})
    return Response(json.dumps(body, separators=(",", ":")), media_type="application/json")


@dataclass(frozen=True)
class Route:
    """An endpoint: a function of a model whose other parameters are declared, or are those of ``takes``."""

    path: str
    function: Callable[..., pd.DataFrame | Response]
    methods: tuple[str, ...] = ("GET", "POST")
    slow: bool = False
    paged: bool = False
    takes: Callable[..., Any] | None = None
    documented: Mapping[str, Any] = field(default_factory=dict)  # Keywords of FastAPI's ``add_api_route``.

    def answer(self, model: Any, values: dict[str, Any]) -> Response:
        page = (values.pop("offset"), values.pop("limit")) if self.paged else None
        quiet = {"quiet": True} if "quiet" in parameters(self.function) else {}
        result = call(self.function, values | quiet, model)
        return _reply(_page(result, *page) if page else result)


def declared_routes(owner: type) -> list[Route]:
    """The endpoints of the queries of ``Atlas`` or ``Guide``. ``/info`` is the server's own, for both at once."""
    offers = {name: (method, method.offer) for name, method in queries(owner).items() if method.offer.methods}
    return [
        Route(offer.path or "/" + name.replace("_", "/"), method, offer.methods, offer.slow, offer.paged)
        for name, (method, offer) in offers.items()
    ]


def add_route(app: FastAPI, route: Route, kind: str, lane: Callable[[Route, dict[str, Any]], Lane]) -> None:
    """Answer GET from the query string, and POST from a JSON body, in the lane that suits the question."""
    request = schema(route.path.title().replace("/", ""), [route.takes or route.function], route.paged)
    for method in route.methods:

        async def endpoint(question: BaseModel) -> Response:
            values = {name: value for name, value in question if value is not None}
            return await lane(route, values).ask(route.answer, values)

        annotation = Annotated[request, Query()] if method == "GET" else request  # type: ignore[valid-type]
        endpoint.__signature__ = Signature([Parameter("question", Parameter.KEYWORD_ONLY, annotation=annotation)])  # type: ignore[attr-defined]
        app.add_api_route(
            route.path, endpoint, methods=[method], summary=(getdoc(route.function) or "").split("\n\n")[0],
            operation_id=method.lower() + route.path.replace("/", "_"), tags=[kind],
            **{"response_model": Answer, "responses": {"4XX": {"model": Problem}}, **route.documented},
        )  # fmt: skip
