"""The map of an atlas, and the map of one person's recommendations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from placelore import runtime
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.periods import parse as parse_periods
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import search
from placelore.atlas.queries.parameters import Categories
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError, did_you_mean
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.inputs.sources import Source
from placelore.query import Id, Ids
from placelore.settings import checked
from placelore.spatial.sphere import centre
from placelore.web import atlas_data, guide_data
from placelore.web.document import Frame, Page, document, from_osm
from placelore.web.predictions import predictions as read_predictions
from placelore.web.search_index import search_index, searchable
from placelore.web.site_data import site_part
from placelore.web.street_data import street_part

MAX_REGIONS = 100_000
MAX_TYPES = 9  # As many colours as can be told apart with any kind of colour vision.
MAX_RECOMMENDATIONS = 1000
_OFFERED_PERIODS_UP_TO = 5000  # Regions. Each period adds to the page as much as all hours do.

Periods = str | Sequence[str] | Mapping[str, str] | None


def atlas_page(
    model: AtlasModel,
    title: str,
    *,
    layer: str | Sequence[str] | None = None,
    periods: Periods = None,
    predictions: Source | None = None,
    sites: Source | None = None,
    categories: Categories = None,
    types: int | None = None,
    search: bool = True,
    region: object = None,
    words: str | None = None,
    colour: str | None = None,
    credit: str | None = None,
    tiles: str | None = None,
    served: str | None = None,
    quiet: bool = True,
) -> Page:
    """Make the page of an atlas. ``Atlas.map`` describes the parameters.

    ``served`` is the model's digest if the server stands behind the page, which can then ask it
    about a site that the user draws.
    """
    view = model.view()
    frame = Frame(title, credit or "", tiles, from_osm(model.inputs))
    types = None if types is None else checked("types", types, 1, MAX_TYPES, whole=True)
    layers = shown_layers(view, layer)
    rows = np.concatenate(list(layers.values()))
    middle = centre(view.regions["lat"].iloc[rows], view.regions["lon"].iloc[rows])[1]
    predicted = read_predictions(predictions, view.regions, rows, middle)
    offered, search = _periods(model, periods, len(rows)), search and searchable(view)
    start = _start(model, layers, layer is not None, region, words, search)

    with runtime.job(None, quiet), runtime.progress("Making the map", len(offered) + 3) as advance:
        parts = {} if sites is None else {"sites": site_part(sites, view, middle)}
        if view.corpus.streets is not None:
            parts["streets"] = street_part(view.corpus.streets, middle)
        for number, period in enumerate([None, *offered.values()]):
            parts[f"period{number}"] = _period(model, period, layers, categories, types)
            advance(1)
        for number, shapes in enumerate(atlas_data.geometry(view, list(layers.values()), middle)):
            parts[f"layer{number}"] = shapes
        advance(1)
        if search:
            parts["search"] = search_index(model, rows)
        parts["places"] = atlas_data.places(view, rows, middle)
        attributes = atlas_data.attributes(view, rows)
        names = {
            "category": parts["period0"]["categories"], "period": list(offered),
            "attribute": [one["name"] for one in attributes], "prediction": [one["name"] for one in predicted],
        }  # fmt: skip
        start["colour"] = _colour(
            colour, names, "" if words or region else _first_colour(predicted, "sites" in parts)
        )
        parts["atlas"] = {
            **atlas_data.region_facts(view, rows, rows),
            **atlas_data.cities(view.regions.iloc[rows], middle),
            "layers": [{"name": name, "size": len(own)} for name, own in layers.items()],
            "periods": [{"name": name, "spelling": spelling} for name, spelling in offered.items()],
            "texts": [
                atlas_data.text_counts(model.view(period), rows)
                for period in [None, *offered.values()]
            ],
            "totals": {
                "places": len(view.corpus.places),
                "texts": int(view.corpus.cells["texts"].sum()),
            },
            "ratios": view.aggregated,
            "predictions": predicted,
            "attributes": attributes,
            "trips": atlas_data.trips(view, rows),
            "searchable": search,
            "served": served,
            "drawable": served is not None and view.embedding.words is not None,
            "start": start,
        }
        advance(1)
        return document("atlas", frame, parts, served is not None)


def guide_page(
    model: GuideModel,
    user: Id | None,
    k: int,
    filters: Filters,
    *,
    visited: Ids | None,
    friends: Ids | None,
    title: str | None,
    credit: str | None,
    tiles: str | None,
) -> Page:
    """Make the page of one person's places. ``Guide.map`` describes the parameters."""
    k = checked("k", k, 1, MAX_RECOMMENDATIONS, whole=True)
    parts = guide_data.parts(model, user, k, filters, visited, friends)
    frame = Frame(
        title or f"Places for {parts['guide']['user']}",
        credit or "",
        tiles,
        from_osm(model.inputs),
    )
    return document("guide", frame, parts)


def default_title(path: Path | None) -> str:
    """Name an atlas's page after its file, if it has one."""
    return path.stem if path else "Atlas"


def shown_layers(view: View, layer: str | Sequence[str] | None) -> dict[str, np.ndarray]:
    """The rows of each layer of a page. The page numbers its regions in this order."""
    names = [layer] if isinstance(layer, str) else layer or view.regions["layer"].unique().tolist()
    layers = {name: np.flatnonzero(ids.in_layer(view.regions, name)) for name in names}
    if (count := sum(map(len, layers.values()))) > MAX_REGIONS:
        raise InputError(
            f"A map can show {MAX_REGIONS:,} regions, not {count:,}. Choose a --layer, or a coarser grid."
        )
    return layers


def _periods(model: AtlasModel, periods: Periods, regions: int) -> dict[str, str]:
    """Each period's name on the page, and what to ask the atlas for."""
    named, view = model.recipe.periods, model.view()
    if periods is not None:
        listed = periods.split(",") if isinstance(periods, str) else periods
        if isinstance(listed, Mapping):
            return parse_periods(listed)
        own = {name.strip(): name.strip() for name in listed if name.strip() in named}
        others = parse_periods([name for name in listed if name.strip() not in own])
        return own | {
            name: name if named.get(name) == hours else hours for name, hours in others.items()
        }
    if named or not view.aggregated or regions > _OFFERED_PERIODS_UP_TO:
        return {name: name for name in named}
    try:
        return {name: name for name in ("day", "night") if model.view(name)}
    except InputError:  # Its texts have no times, or all are of one half of the day.
        return {}


def _period(
    model: AtlasModel,
    period: str | None,
    layers: dict[str, np.ndarray],
    categories: Categories,
    types: int | None,
) -> dict[str, Any]:
    facts = atlas_data.period_facts(
        model, period, np.concatenate(list(layers.values())), categories
    )
    scores = facts["scores"].reshape(len(facts["thin"]), len(facts["categories"]))
    by_layer = np.split(scores, np.cumsum([len(rows) for rows in layers.values()])[:-1])
    facts["layers"] = [
        atlas_data.layer_facts(model, period, name, rows, types, own)
        for (name, rows), own in zip(layers.items(), by_layer, strict=True)
    ]
    return facts


def _start(
    model: AtlasModel,
    layers: dict[str, np.ndarray],
    ordered: bool,
    region: object,
    words: str | None,
    indexed: bool,
) -> dict[str, str]:
    """The view that opens. Unless told, it is of the layer with the most regions that are not thin."""
    view = model.view()
    solid = ~view.regions["thin"].to_numpy()
    start = {
        "layer": next(iter(layers))
        if ordered
        else max(layers, key=lambda name: solid[layers[name]].sum())
    }
    if region is not None:
        start["region"], own = view.regions[["id", "layer"]].iloc[ids.find(view.corpus, region)[1]]
        if own not in layers:
            raise InputError(f"{start['region']} is in the layer {own}, which this map leaves out.")
        start["layer"] = start["layer"] if ordered else own
    if words:
        if not indexed:
            raise UnsupportedError("This map has no index of words, so it cannot open on a search.")
        search.read(model, view, words, "region")
        start["words"] = words
    return start


def _first_colour(predicted: list[dict[str, Any]], sites: bool) -> str:
    """Shading would only hide ranked sites."""
    return f"prediction:{predicted[0]['name']}" if predicted else "none" if sites else ""


def _colour(wanted: str | None, names: dict[str, list[str]], otherwise: str) -> str:
    known = {name: f"{kind}:{name}" for kind, some in names.items() for name in some}
    known |= {"types": "types", "strongest": "strongest", "none": "none"}
    if wanted is None:
        return otherwise
    folded = {name.casefold(): key for name, key in known.items()}
    if wanted.casefold() not in folded:
        raise InputError(
            f"The map has no colouring {wanted!r}.{did_you_mean(wanted, known)} It has {', '.join(known)}."
        )
    return known.get(wanted) or folded[wanted.casefold()]
