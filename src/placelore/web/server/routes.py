"""An endpoint as a function of a model, and its answer as bytes."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
import shapely
from shapely.geometry import mapping

from placelore import context, outputs
from placelore.errors import WORDING, ModelFileError, PlaceloreError, UnknownIdError, reworded
from placelore.interface import Endpoint, Parameter, call, interface_of, offered_methods
from placelore.outputs import PathLike
from placelore.storage import Archive
from placelore.web.document import Page
from placelore.web.server.wording import for_client

MAX_SECONDS = 120.0
GEOJSON = "application/geo+json"
_DEGREE_DECIMALS = 7  # About a centimetre.


class Reply(NamedTuple):
    """An answer that is ready to be sent."""

    body: bytes
    media_type: str = "application/json"
    status: int = 200


def refusal(status: int, message: str) -> Reply:
    """Return a refusal, which is always ``{"detail": "one plain message"}``."""
    # The message may quote a request, whose text need not be valid Unicode.
    detail = message.encode(errors="replace").decode()
    body = json.dumps({"detail": detail})
    return Reply(body.encode(), status=status)


def refusal_for(error: PlaceloreError, parameters: Collection[str] = ()) -> Reply:
    """Return the refusal that tells of an error at an endpoint with these parameters."""
    message = for_client(str(error), parameters)
    if isinstance(error, UnknownIdError):
        return refusal(404, message)
    if isinstance(error, ModelFileError):
        return refusal(500, message)
    return refusal(422, message)


class ServedModel(Protocol):
    """What the server needs of an ``Atlas`` or a ``Guide``, beyond their offered methods."""

    kind: str  # The class sets it to "atlas" or "guide".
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

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those of the function's parameters that a request may give."""
        declared = interface_of(self.function).parameters
        return {name: one for name, one in declared.items() if one.rule.on_server}

    @cached_property
    def gives_shapes(self) -> bool:
        """Whether the answer can be had as GeoJSON."""
        return self.endpoint.shapes in interface_of(self.function).parameters

    def answer(self, model: ServedModel, values: Mapping[str, Any]) -> Reply:
        """Answer or refuse a request, whose values have been checked against the schema."""
        wording = WORDING.set(partial(for_client, parameters=self.parameters))
        try:
            return self._answer(model, values)
        except PlaceloreError as error:
            return refusal_for(error, self.parameters)
        finally:
            WORDING.reset(wording)

    def _answer(self, model: ServedModel, values: Mapping[str, Any]) -> Reply:
        parameters = interface_of(self.function).parameters
        given = {**values, **self.fixed}
        wants_shapes = values.get("format") == "geojson"
        if wants_shapes:
            given[self.endpoint.shapes] = True
        taken = {name: value for name, value in given.items() if name in parameters}
        result = call(self.function, taken, model)
        if isinstance(result, Reply):
            return result
        if isinstance(result, Page):
            return Reply(result.html.encode(), "text/html")
        for_a_map = result.attrs.pop(context.KEY, None)
        result.attrs["notes"] = reworded(result.attrs["notes"])
        if self.endpoint.paged:
            result = _one_page(result, values["offset"], values["limit"])
        if wants_shapes:
            return as_geojson(result, context.parsed(for_a_map).shapes)
        return as_json(result)


def method_routes(owner: type[ServedModel], tiles: str | None) -> list[Route]:
    """Return a route for each method of ``Atlas`` or ``Guide`` that has an endpoint."""
    methods = offered_methods(owner).values()
    fixed = {"quiet": True, "tiles": tiles}
    return [Route(method, fixed) for method in methods if interface_of(method).endpoint]


def _one_page(table: pd.DataFrame, offset: int, limit: int) -> pd.DataFrame:
    rows = table.iloc[offset : offset + limit]
    notes = list(table.attrs.get("notes", []))
    next_offset = offset + len(rows)
    rows_left = len(table) - next_offset
    if rows_left > 0:
        notes.append(f"{rows_left:,} more rows follow. Ask again with offset={next_offset}.")
    rows.attrs = {**table.attrs, "notes": notes, "total": len(table)}
    return rows


def as_json(table: pd.DataFrame) -> Reply:
    """Return ``{"results": [...], "notes": [...]}``, with the table's other ``attrs``."""
    answer = _json_value({"results": table, "notes": [], **table.attrs})
    body = json.dumps(answer, separators=(",", ":"))
    return Reply(body.encode())


def as_geojson(table: pd.DataFrame, further_shapes: Mapping[str, Mapping[str, str]]) -> Reply:
    """Return a table as a FeatureCollection of RFC 7946, with a feature for each row.

    The table's ``notes`` and ``total`` stand beside the features. Its other ``attrs`` go under
    ``about``, since GeoJSON keeps some names, such as "features", for itself. So does a
    collection for each sort of its further shapes, such as a tour's walks.
    """
    shapes = [None] * len(table)
    if outputs.has_shapes(table):
        shapes = table.geometry.tolist()
    rows = _json_rows(table.drop(columns="geometry", errors="ignore"))
    about = dict(table.attrs)
    members = {name: about.pop(name) for name in ("notes", "total") if name in about}
    for sort, texts_by_id in further_shapes.items():
        if sort == "catchment":  # The sites have those for their own shapes.
            continue
        owners = [{"of": row_id} for row_id in texts_by_id]
        texts = list(texts_by_id.values())
        about[sort.replace(" ", "_")] = _collection(shapely.from_wkt(texts), owners)
    if about:
        members["about"] = _json_value(about)
    answer = _collection(shapes, rows) | members
    body = json.dumps(answer, separators=(",", ":"))
    return Reply(body.encode(), GEOJSON)


def _collection(
    shapes: Iterable[shapely.Geometry | None], rows: Iterable[Mapping[str, object]]
) -> dict[str, object]:
    features = [
        {"type": "Feature", "geometry": _json_shape(shape), "properties": row}
        for shape, row in zip(shapes, rows, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _json_shape(shape: shapely.Geometry | None) -> dict[str, Any] | None:
    """Return a GeoJSON geometry, whose outlines run anticlockwise and whose holes clockwise."""
    if shape is None or shape.is_empty:
        return None
    rounded = shapely.transform(shape, lambda corners: corners.round(_DEGREE_DECIMALS))
    return mapping(shapely.orient_polygons(rounded))


def _json_value(value: object) -> object:
    """Convert a value, and all that is in it, to the types that JSON has."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float | np.floating):
        return float(value) if math.isfinite(value) else None  # JSON has no NaN and no infinity.
    if isinstance(value, pd.DataFrame):
        return _json_rows(value)
    if isinstance(value, dict):
        return {name: _json_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_json_value(item) for item in value]
    if pd.isna(value):
        return None
    if isinstance(value, np.generic):
        return value.item()
    return str(value)


def _json_rows(table: pd.DataFrame) -> list[dict[str, object]]:
    names = table.columns.tolist()
    rows = []
    for cells in table.to_numpy(object).tolist():
        values = map(_json_value, cells)
        rows.append(dict(zip(names, values, strict=True)))
    return rows
