"""An endpoint as a function of a model, and its answer as bytes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from placelore.query import call, parameters, queries

MAX_SECONDS = 120.0


class Reply(NamedTuple):
    body: bytes
    media_type: str = "application/json"
    status: int = 200


def refusal(status: int, message: str) -> Reply:
    """Every refusal is ``{"detail": "one plain message"}``."""
    return Reply(
        json.dumps({"detail": message.encode(errors="replace").decode()}).encode(), status=status
    )


@dataclass(frozen=True)
class Route:
    """A function of a model whose other parameters are declared, or are those of ``takes``."""

    path: str
    function: Callable[..., pd.DataFrame | Reply]
    methods: tuple[str, ...] = ("GET", "POST")
    slow: bool = False
    paged: bool = False
    takes: Callable[..., Any] | None = None
    seconds: float = MAX_SECONDS
    documented: Mapping[str, Any] = field(
        default_factory=dict
    )  # Keywords of FastAPI's ``add_api_route``.

    def answer(self, model: Any, values: dict[str, Any]) -> Reply:
        page = (values.pop("offset"), values.pop("limit")) if self.paged else None
        quiet = {"quiet": True} if "quiet" in parameters(self.function) else {}
        result = call(self.function, values | quiet, model)
        return (
            result
            if isinstance(result, Reply)
            else as_json(_page(result, *page) if page else result)
        )


def declared_routes(owner: type) -> list[Route]:
    """The endpoints of the queries of ``Atlas`` or ``Guide``."""
    offers = {
        name: (method, method.offer)
        for name, method in queries(owner).items()
        if method.offer.methods
    }
    return [
        Route(
            offer.path or "/" + name.replace("_", "/"),
            method,
            offer.methods,
            offer.slow,
            offer.paged,
        )
        for name, (method, offer) in offers.items()
    ]


def _page(table: pd.DataFrame, offset: int, limit: int) -> pd.DataFrame:
    rows = table.iloc[offset : offset + limit]
    notes = list(table.attrs.get("notes", []))
    if (left := len(table) - offset - len(rows)) > 0:
        notes.append(f"{left:,} more rows follow. Ask again with offset={offset + len(rows)}.")
    rows.attrs = {**table.attrs, "notes": notes, "total": len(table)}
    return rows


def as_json(table: pd.DataFrame) -> Reply:
    """``{"results": [...], "notes": [...]}``, with the table's other ``attrs``."""
    return Reply(
        json.dumps(
            _plain({"results": table, "notes": [], **table.attrs}), separators=(",", ":")
        ).encode()
    )


def _plain(value: Any) -> Any:
    if isinstance(value, str | int):
        return value
    if isinstance(value, float | np.floating):
        return float(value) if value - value == 0 else None  # JSON has no NaN and no infinity.
    if isinstance(value, pd.DataFrame):
        names = value.columns.tolist()
        return [
            dict(zip(names, map(_plain, row), strict=True))
            for row in value.to_numpy(object).tolist()
        ]
    if isinstance(value, dict):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(one) for one in value]
    if pd.isna(value):
        return None
    return value.item() if isinstance(value, np.generic) else str(value)
