"""An endpoint as a function of a model, and its answer as bytes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from placelore.interface import Endpoint, call, interface_of, offered_methods
from placelore.outputs import PathLike
from placelore.storage import Archive
from placelore.web.document import Page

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


class ServedModel(Protocol):
    """What the server needs of an ``Atlas`` or a ``Guide``, beyond their offered methods."""

    kind: ClassVar[str]
    path: Path | None
    model: Any  # An AtlasModel or a GuideModel, as ``kind`` says.

    @classmethod
    def opened(cls, archive: Archive) -> Self: ...

    def info(self) -> pd.DataFrame: ...

    def save(self, path: PathLike) -> None: ...


@dataclass(frozen=True)
class Route:
    """An endpoint, and the offered function of a model that answers it.

    Attributes:
        function: It takes the model first, and gives a table, a page or a ready reply.
        fixed: The values that the server gives for parameters which no request may set.
        seconds: How long an answer may take.
        listed: Whether the server's schema shows the endpoint.
    """

    function: Callable[..., pd.DataFrame | Page | Reply]
    fixed: Mapping[str, object] = field(default_factory=dict)
    seconds: float = MAX_SECONDS
    listed: bool = True

    @property
    def endpoint(self) -> Endpoint:
        """Where and how the function is offered."""
        endpoint = interface_of(self.function).endpoint
        assert endpoint is not None
        return endpoint

    @property
    def gives_page(self) -> bool:
        """Whether the answer is an HTML page."""
        return interface_of(self.function).signature.return_annotation in (Page, "Page")

    def answer(self, model: ServedModel, values: Mapping[str, Any]) -> Reply:
        """Answer a request, whose values have been checked against the schema."""
        parameters = interface_of(self.function).parameters
        given = {**values, **self.fixed}
        taken = {name: value for name, value in given.items() if name in parameters}
        result = call(self.function, taken, model)
        if isinstance(result, Reply):
            return result
        if isinstance(result, Page):
            return Reply(result.html.encode(), "text/html")
        if self.endpoint.paged:
            result = _page(result, values["offset"], values["limit"])
        return as_json(result)


def method_routes(owner: type[ServedModel], tiles: str | None) -> list[Route]:
    """Return a route for each method of ``Atlas`` or ``Guide`` that has an endpoint."""
    methods = offered_methods(owner).values()
    fixed = {"quiet": True, "tiles": tiles}
    return [Route(method, fixed) for method in methods if interface_of(method).endpoint]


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
