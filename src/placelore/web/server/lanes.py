"""Turning a function of a model and a question into an endpoint."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from inspect import Parameter, Signature, getdoc
from typing import Annotated, Any, get_type_hints

import numpy as np
import pandas as pd
from fastapi import FastAPI, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from placelore.web.server.questions import Paged, Question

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


def page_of(table: pd.DataFrame, question: Paged) -> pd.DataFrame:
    """The rows that ``offset`` and ``limit`` name."""
    rows = table.iloc[question.offset : question.offset + question.limit]
    notes = list(table.attrs.get("notes", []))
    if (left := len(table) - question.offset - len(rows)) > 0:
        notes.append(f"{left:,} more rows follow. Ask again with offset={question.offset + len(rows)}.")
    rows.attrs = {"notes": notes, "total": len(table)}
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


def route(
    app: FastAPI, path: str, function: Callable[[Any, Any], pd.DataFrame | Response], lane: Callable[[Any], Lane],
    methods: tuple[str, ...] = ("GET", "POST"), **options: Any,
) -> None:  # fmt: skip
    """Answer GET from the query string, and POST from a JSON body, in the lane that suits the question."""
    kind, description = get_type_hints(function)["question"], getdoc(function)
    for method in methods:

        async def endpoint(question: Question) -> Response:
            return await lane(question).ask(lambda model: _reply(function(model, question)))

        annotation = Annotated[kind, Query()] if method == "GET" else kind
        endpoint.__signature__ = Signature([Parameter("question", Parameter.KEYWORD_ONLY, annotation=annotation)])  # type: ignore[attr-defined]
        app.add_api_route(
            path, endpoint, methods=[method], summary=description, operation_id=f"{method.lower()}_{function.__name__}",
            **{"response_model": Answer, "responses": {"4XX": {"model": Problem}}, **options},
        )  # fmt: skip
