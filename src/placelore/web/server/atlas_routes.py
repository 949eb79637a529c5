"""The endpoints of an atlas that are not simply its methods."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.inference import with_site
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.profile import profile
from placelore.atlas.queries.ranking import with_shapes
from placelore.atlas.queries.similar import similar
from placelore.atlas.queries.vectors import SPACES
from placelore.atlas.queries.vectors import vectors as vectors_of
from placelore.errors import InputError
from placelore.interface import Endpoint, Form, Rule, offered_by
from placelore.web import atlas_data
from placelore.web.document import Page
from placelore.web.packing import pack
from placelore.web.pages import atlas_page, default_title, shown_layers, shown_rows
from placelore.web.server.maps import Maps
from placelore.web.server.polygons import polygon
from placelore.web.server.routes import Reply, Route, ServedModel

POLYGON_SECONDS = 10.0
_HOME_PAGE_SECONDS = 600.0
_VECTOR_DECIMALS = 7  # As many as a 32-bit float holds.
# A program may have swapped its coordinates, but someone who draws on the map cannot have.
_EMPTY_POLYGON = (
    "This site holds no places or texts, so nothing is known of it. Is it in the atlas's city, "
    "and are its corners given as [LON, LAT]?"
)
_EMPTY_SKETCH = "Nothing is known of this ground. Draw a larger site, or one in a built-up part."

_RULES = {
    "id": Rule(Form.LIST),
    "kind": Rule(choices=ids.KINDS),
    "space": Rule(choices=SPACES),
    "k": Rule(low=1, served=1000),
    "geometry": Rule(Form.POLYGON),
    "categories": Rule(Form.CATEGORIES),
    "maps": Rule(on_server=False),
    "digest": Rule(on_server=False),
    "shapes": Rule(on_server=False),
}
_ENDPOINTS = {
    "home": Endpoint("/", ("GET",), slow=True),
    "regions": Endpoint("/regions", paged=True, shapes="shapes"),
    "vectors": Endpoint("/vectors", paged=True),
    "infer": Endpoint("/infer", ("POST",), slow=True, shapes="shapes"),
    "site": Endpoint("/map/site", ("POST",), slow=True, shapes=""),
}
_offered = offered_by(_RULES, _ENDPOINTS)


def routes(maps: Maps, digest: str) -> list[Route]:
    """Return these endpoints, for a server with these maps and this digest of its model."""
    return [
        Route(home, {"maps": maps, "digest": digest}, _HOME_PAGE_SECONDS, listed=False),
        Route(regions),
        Route(vectors),
        Route(infer, seconds=POLYGON_SECONDS),
        Route(site, seconds=POLYGON_SECONDS, listed=False),
    ]


@_offered
@cache
def home(served: ServedModel, digest: str, maps: Maps) -> Page:
    """Draw the atlas's map. A worker does so only once."""
    try:
        title = default_title(served.path)
        answers = maps.answers_for(served.model)
        return atlas_page(
            served.model, title, tiles=maps.tiles, served=digest, read_already=answers
        )
    except InputError as error:
        # The map would have had the link to the API, which answers all the same.
        raise InputError(f"{error} The API is described at /docs.") from error


@_offered
def regions(
    served: ServedModel, layer: str | None = None, period: str | None = None, shapes: bool = False
) -> pd.DataFrame:
    """List the regions, and how much is known of each.

    Args:
        layer: Only the regions of this layer.
        period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
        shapes: Give the regions' polygons too.
    """
    table = served.model.view(period).regions
    table = table[ids.in_layer(table, layer)]
    return with_shapes(served.model, table) if shapes else table


@_offered
def vectors(
    served: ServedModel,
    id: list[str] | None = None,
    kind: str = "region",
    space: str = "features",
    layer: str | None = None,
    period: str | None = None,
) -> pd.DataFrame:
    """Give the vectors of regions, places or words.

    Args:
        id: Those whose vectors to give. Default: all of the kind.
        kind: Whose vectors.
        space: Which of a region's vectors.
        layer: Where no id is given, only the regions of this layer, or the places in them.
        period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
    """
    model: AtlasModel = served.model
    if id:
        rows = [ids.find(model.corpus, name, [kind]).row for name in id]
        table = vectors_of(model, kind, space=space, period=period).iloc[rows]
    else:
        table = vectors_of(model, kind, space=space, layer=layer, period=period)
    values = table.to_numpy(np.float64).round(_VECTOR_DECIMALS)
    return pd.DataFrame({"id": table.index, "vector": list(values)})


@_offered
def infer(
    served: ServedModel,
    geometry: dict[str, Any],
    k: int = 10,
    layer: str | None = None,
    period: str | None = None,
    elsewhere: bool = False,
    categories: dict[str, list[str]] | None = None,
    shapes: bool = False,
) -> pd.DataFrame:
    """Find the regions like a polygon. `site` has its features, and `profile` its categories.

    Args:
        geometry: A GeoJSON Polygon or MultiPolygon, or a Feature of one, in degrees.
        k: How many results to give.
        layer: Only the regions of this layer.
        period: Only the texts of a period: day, night, weekend, 22-4, or a named one.
        elsewhere: Leave out all that overlaps or touches the polygon.
        categories: Your own categories, each with its words, in place of the nine built in.
        shapes: Give the regions' polygons too.
    """
    grown, site_id = _with_site(served.model, geometry, period, _EMPTY_POLYGON)
    table = similar(grown, site_id, k, layer=layer, period=period, elsewhere=elsewhere)
    scores = profile(grown, site_id, categories=categories, period=period)

    # The site is the last region.
    site_row = grown.view(period).regions.tail(1)
    facts = site_row.drop(columns=["id", "layer", "name"]).to_dict("records")[0]
    features = vectors_of(grown, period=period).iloc[-1]
    facts["features"] = features.astype(float).round(_VECTOR_DECIMALS).tolist()
    table.attrs = {
        "notes": scores.attrs["notes"],
        "site": facts,
        "profile": scores.drop(columns=["id", "name"]).to_dict("records"),
    }
    return with_shapes(served.model, table) if shapes else table


@_offered
def site(served: ServedModel, geometry: dict[str, Any], period: str | None = None) -> Reply:
    """Give what the map page shows of a polygon, in the page's own format."""
    view = served.model.view()
    grown, _ = _with_site(served.model, geometry, period, _EMPTY_SKETCH)
    site_row = np.array([len(view.regions)])
    page_rows = shown_rows(shown_layers(view, None))
    described = {
        "facts": atlas_data.region_facts(grown.view(), site_row, page_rows),
        "during": atlas_data.period_facts(grown, period, site_row, None),
        "texts": atlas_data.text_counts(grown.view(period), site_row),
    }
    return Reply(pack(described), "application/octet-stream")


def _with_site(
    model: AtlasModel, geometry: dict[str, Any], period: str | None, if_empty: str
) -> tuple[AtlasModel, str]:
    """Return the atlas with the polygon as its last region, and that region's id.

    A polygon that holds nothing is refused with the message ``if_empty``.
    """
    grown, site_id = with_site(model, polygon(geometry))
    if not grown.view(period).filled[-1]:
        raise InputError(if_empty)
    return grown, site_id
