"""Requests that may serve as examples for a model, best first. A worker makes them.

Anyone who reads the schema sees them, and may paste them anywhere. So they name no user, no home
and no place that one or two people went to, and their visits and values are invented.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.model import AtlasModel
from placelore.classification import categories_in
from placelore.guide.model import GuideModel
from placelore.interface import Endpoint, offered_by
from placelore.text.telling import may_be_shown
from placelore.web.server.routes import Reply, ServedModel

Values = dict[str, Any]  # A request's parameters, as JSON has them.
Suggestions = dict[str, list[Values]]  # By the path of their endpoint.

SUGGESTING = Endpoint("suggestions")  # Only the server asks this. It is no path of an address.
_FEW = 3  # So many rows are asked for, and so many alternatives are offered.
_KNOWN_VALUES = 12  # A few more than `predict` needs.
_DECIMALS = 4  # Of a degree.
_HALF_SIDE_DEGREES = 0.003  # The example's site is about 600 m across.
# The taxonomy finds these in any language.
_EVERYDAY_KINDS = ("cafe", "restaurant")
_EVERYDAY_WORDS = ("coffee", "cafe")
_TIME = "2026-03-06 12:30"


@offered_by({}, {"suggestions": SUGGESTING})
def suggestions(served: ServedModel) -> Reply:
    """Give the requests to try at each of a model's endpoints."""
    found = _for_atlas(served.model) if served.kind == "atlas" else _for_guide(served.model)
    return Reply(json.dumps(found).encode())


def _for_atlas(model: AtlasModel) -> Suggestions:
    view = model.view()
    ranked = view.regions.assign(preferred=view.preferred)
    ranked = ranked.sort_values(["preferred", "evidence"], ascending=False, kind="stable")
    layer = ranked["layer"].iloc[0]
    regions = ranked[ranked["layer"] == layer].head(_KNOWN_VALUES)
    ids = ranked["id"].head(2).tolist()
    if len(regions) > 1:
        ids = regions["id"].head(2).tolist()

    places = view.corpus.places[view.corpus.public]
    spread_out = places.iloc[:: max(1, len(places) // _KNOWN_VALUES)].head(_KNOWN_VALUES)
    centres = _positions(regions)
    spots = _positions(spread_out)
    categories = [*_EVERYDAY_KINDS, *_commonest_categories(places["category"])]

    by_region = _with_values([{"region_id": name} for name in regions["id"]])
    by_position = [*_with_values(spots), centres[0]]
    return {
        "/similar": [{"id": ids[0], "layer": layer, "k": _FEW}, {"id": ids[0], "k": _FEW}],
        "/search": [{"text": word, "k": _FEW} for word in _words(model)],
        "/profile": [{"id": [ids[0]]}],
        "/compare": [
            {"first": ids[0], "second": ids[-1]},
            {"first": ids[0], "period": "day", "other_period": "night"},
        ],
        "/regions": [{"layer": layer, "limit": _FEW}],
        "/vectors": [{"id": [ids[0]]}],
        "/clusters": [{"layer": layer, "limit": _FEW}, {"limit": _FEW}],
        "/changes": [{"limit": _FEW}],
        "/infer": [{"geometry": _square(one), "k": _FEW} for one in [centres[0], *spots[:1]]],
        "/annotate": [{"points": centres[:2]}],
        "/predict": [
            {"targets": by_region, "column": "value", "layer": layer},
            {"targets": by_position, "column": "value"},
        ],
        "/access": [{"category": [category], "limit": _FEW} for category in categories],
        "/sites": [{"category": category, "k": _FEW} for category in categories],
    }


def _words(model: AtlasModel) -> list[str]:
    """Return words to search for: everyday ones that the atlas knows, and then its commonest."""
    words = model.corpus.words
    everyday = words[words["word"].isin(_EVERYDAY_WORDS)]
    commonest = words[may_be_shown(words["word"])].nlargest(_FEW, "texts")
    labels = [*everyday["label"], *commonest["label"]]
    # An atlas without words is asked too, so that it can say what it lacks.
    return labels or [_EVERYDAY_WORDS[0]]


def _commonest_categories(cells: pd.Series) -> list[str]:
    commonest = cells[cells != ""].value_counts().head(_FEW)
    return [category for cell in commonest.index for category in categories_in(cell)[:1]]


def _positions(table: pd.DataFrame) -> list[Values]:
    return table[["lat", "lon"]].astype(float).round(_DECIMALS).to_dict("records")


def _with_values(rows: list[Values]) -> list[Values]:
    return [{**row, "value": 10 * (len(rows) - number)} for number, row in enumerate(rows)]


def _square(position: Values) -> Values:
    """Return a small GeoJSON polygon round a position."""
    centre = np.array([position["lon"], position["lat"]])
    limits = np.array([180, 90])
    south_west = (centre - _HALF_SIDE_DEGREES).clip(-limits, limits)
    north_east = (centre + _HALF_SIDE_DEGREES).clip(-limits, limits)
    corners = shapely.get_coordinates(shapely.box(*south_west, *north_east))
    return {"type": "Polygon", "coordinates": [corners.round(_DECIMALS).tolist()]}


def _for_guide(model: GuideModel) -> Suggestions:
    """Every request is a newcomer's, who has been to the most popular places."""
    data = model.data
    places = data.places
    rows = np.flatnonzero(places.recommendable & data.followable & ~places.sensitive)
    most_visited = rows[np.argsort(-data.visitors[rows], kind="stable")]
    ids = places.ids[most_visited[:_FEW]].tolist()

    described = [{"visited": ids[:2]}] if ids else []
    recent = [{"recent": [{"place_id": place, "time": _TIME}]} for place in ids[:1]]
    newcomers = [{**person, "k": _FEW} for person in [*described, {}]]
    return {
        "/recommend": [{**person, "explain": True} for person in newcomers],
        "/recommend/regions": newcomers,
        "/recommend/map": [*described, {}],
        "/recommend/similar": [{"id": place, "k": _FEW} for place in ids],
        "/next": [{**person, "k": _FEW} for person in [*recent, {}]],
        "/tour": [{"start": place, "stops": stops} for stops in (4, 2) for place in ids],
        "/history": [],
    }
