"""The endpoints of an atlas that are not simply its queries. Each function takes the public ``placelore.Atlas``."""

from functools import cache
from typing import Annotated, Any

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.queries.parameters import Categories, Kind, Layer, Period, Space
from placelore.errors import InputError
from placelore.query import Count, Form, Param
from placelore.web import atlas_data
from placelore.web.packing import pack
from placelore.web.pages import shown_layers
from placelore.web.server.polygons import polygon
from placelore.web.server.routes import Reply, Route

POLYGON_SECONDS = 10.0

Polygon = Annotated[
    Any, Param("A GeoJSON Polygon or MultiPolygon, or a Feature of one, in degrees.", Form.POLYGON)
]


def regions(atlas: Any, layer: Layer = None, period: Period = None) -> pd.DataFrame:
    """The regions, and how much is known of each."""
    table = atlas.view(period).regions
    return table[ids.in_layer(table, layer)]


def vectors(
    atlas: Any, id: Annotated[Any, Param("Default: all of the kind.", Form.LIST)] = None, kind: Kind = "region",
    space: Space = "features", layer: Layer = None, period: Period = None,
) -> pd.DataFrame:  # fmt: skip
    """The vectors of regions, places or words."""
    table = atlas.vectors(kind, space=space, layer=None if id else layer, period=period)
    if id:
        table = table.iloc[[ids.find(atlas.view().corpus, name, [kind])[1] for name in id]]
    return pd.DataFrame({"id": table.index, "vector": list(table.to_numpy(np.float64).round(7))})


def _with_site(atlas: Any, geometry: dict[str, Any], period: str | None) -> tuple[Any, str]:
    grown, name = atlas.with_site(polygon(geometry))
    if not grown.view(period).filled[-1]:
        raise InputError(
            "This site holds no places or texts, so nothing is known of it. Is it in the atlas's city, "
            "and are its corners given as [LON, LAT]?"
        )
    return grown, name


def infer(
    atlas: Any, geometry: Polygon, k: Count = 10, layer: Layer = None, period: Period = None,
    elsewhere: Annotated[bool, Param("Nothing that overlaps or touches it.")] = False, categories: Categories = None,
) -> pd.DataFrame:  # fmt: skip
    """The regions that are like a polygon. Its size and features come as `site`, and its categories as `profile`."""
    grown, name = _with_site(atlas, geometry, period)
    table = grown.similar(name, k, layer=layer, period=period, elsewhere=elsewhere)
    scores = grown.profile(name, categories=categories, period=period)
    facts = (
        grown.view(period)
        .regions.drop(columns=["id", "layer", "name"])
        .tail(1)
        .to_dict("records")[0]
    )
    facts["features"] = grown.vectors(period=period).iloc[-1].astype(float).round(7).tolist()
    table.attrs = {
        "notes": scores.attrs["notes"],
        "site": facts,
        "profile": scores.drop(columns=["id", "name"]).to_dict("records"),
    }
    return table


def site(atlas: Any, geometry: Polygon, period: Period = None) -> Reply:
    """What the map page shows of a polygon, in the page's own format."""
    grown, _ = _with_site(atlas, geometry, period)
    row, shown = (
        np.array([len(atlas.view().regions)]),
        np.concatenate(list(shown_layers(atlas.view(), None).values())),
    )
    described = {
        "facts": atlas_data.region_facts(grown.view(), row, shown),
        "during": atlas_data.period_facts(grown.model, period, row, None),
        "texts": atlas_data.text_counts(grown.view(period), row),
    }
    return Reply(pack(described), "application/octet-stream")


def periods(atlas: Any) -> list[str]:
    """The periods that the atlas has learnt."""
    return list(atlas.model.recipe.periods)


def routes(tiles: str | None, digest: str) -> list[Route]:
    @cache
    def home(atlas: Any) -> Reply:
        """The atlas's map."""
        return Reply(atlas.map(tiles=tiles, served=digest).html.encode(), "text/html")

    unlisted = {"include_in_schema": False}
    return [
        Route("/", home, ("GET",), slow=True, seconds=600, documented=unlisted),
        Route("/regions", regions, paged=True),
        Route("/vectors", vectors, paged=True),
        Route("/infer", infer, ("POST",), slow=True, seconds=POLYGON_SECONDS),
        Route(
            "/map/site", site, ("POST",), slow=True, seconds=POLYGON_SECONDS, documented=unlisted
        ),
    ]
