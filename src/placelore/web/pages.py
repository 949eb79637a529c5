"""The map of an atlas, and the map of one person's recommendations.

A page is made of *parts*, which are packets of data for its JavaScript. A *period* is a part of the
day or week. It has a name on the page, such as ``lunch``, and a *spelling* by which the atlas is
asked for it: its hours, such as ``11-14``, or its name if the atlas was built with that period.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.corpus.periods import parse as parse_periods
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.profile import Categories
from placelore.atlas.queries.search import read as read_query
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError, did_you_mean
from placelore.guide.model import GuideModel
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who
from placelore.guide.tours.outing import Outing
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.outputs import SUFFIXES
from placelore.settings import checked
from placelore.spatial.sphere import centre
from placelore.web import atlas_data, guide_data
from placelore.web.answers.layers import Answer, Regions, answers_part, keyed, read_answers
from placelore.web.document import Frame, Page, document, from_osm
from placelore.web.layer_data import layer_facts, layer_shapes
from placelore.web.packing import Part
from placelore.web.search_index import search_index, searchable
from placelore.web.street_data import street_part

MAX_REGIONS = 100_000
# Each type of region has a colour, and only so many can be told apart with any colour vision.
MAX_TYPES = 9
MAX_RECOMMENDATIONS = 1000
# Each period adds as much to a page as all hours do, so a larger page gets none unless it asks.
_MOST_REGIONS_FOR_DAY_AND_NIGHT = 5000
_FIXED_COLOURINGS = ("types", "strongest", "none")

Periods = str | Sequence[str] | Mapping[str, str] | None
Layers = dict[str, np.ndarray]  # The rows of each layer's regions, by its name.


def atlas_page(
    model: AtlasModel,
    title: str,
    *,
    layer: str | Sequence[str] | None = None,
    periods: Periods = None,
    show: Source | None = None,
    reading: ReadOptions | None = None,
    categories: Categories | None = None,
    types: int | None = None,
    search: bool = True,
    region: object = None,
    words: str | None = None,
    colour: str | None = None,
    credit: str | None = None,
    tiles: str | None = None,
    served: str | None = None,
    read_already: Sequence[Answer] = (),
    quiet: bool = True,
) -> Page:
    """Make the page of an atlas. ``Atlas.map`` describes the parameters.

    ``served`` is the model's digest if the server stands behind the page, which can then ask it
    about a site that the user draws. ``read_already`` has answers to draw besides ``show``.
    """
    view = model.view()
    frame = Frame(title, credit or "", tiles, from_osm(model.inputs))
    if types is not None:
        types = checked("types", types, 1, MAX_TYPES, whole=True)
    layers = shown_layers(view, layer)
    rows = shown_rows(layers)
    regions = view.regions.iloc[rows]
    # Longitudes are kept within 180° of the middle, so a map across the date line is in one piece.
    _, meridian = centre(regions["lat"], regions["lon"])
    answers = read_answers(show, reading or ReadOptions(), Regions(view, rows))
    answers = keyed([*read_already, *answers])
    spellings = _offered_periods(model, periods, len(rows))
    page_periods = [None, *spellings.values()]  # None stands for all hours.
    search = search and searchable(view)

    start = _opening_state(view, layers, layer is not None, region)
    if words:
        _check_opening_search(model, words, search)
        start["words"] = words

    # There is a step for each period, one for the outlines, and one for the rest.
    steps = len(page_periods) + 2
    with runtime.job(None, quiet), runtime.progress("Making the map", steps) as advance:
        for answer in answers:
            for notice in answer.notices:
                runtime.say(f"{answer.table.label}: {notice}")
        parts = {"answers": answers_part(answers, meridian, Regions(view, rows))}
        if view.corpus.streets is not None:
            parts["streets"] = street_part(view.corpus.streets, meridian)
        for number, period in enumerate(page_periods):
            parts[f"period{number}"] = _period_part(model, period, layers, categories, types)
            advance(1)
        for number, layer_rows in enumerate(layers.values()):
            parts[f"layer{number}"] = layer_shapes(view.corpus.geometries[layer_rows], meridian)
        advance(1)
        if search:
            parts["search"] = search_index(model, rows)
        parts["places"] = atlas_data.places(view, rows, meridian)
        attributes = atlas_data.attributes(view, rows)

        if colour is not None:
            names_by_kind = {
                "category": parts["period0"]["categories"],
                "period": list(spellings),
                "attribute": [attribute["name"] for attribute in attributes],
            }
            start |= _named_colouring(colour, names_by_kind, answers)
        elif words or region:
            start["colour"] = ""  # The page colours by the search, or by likeness to the region.
            if answers:
                start["before"] = _default_colouring(answers)
        else:
            start["colour"] = _default_colouring(answers)

        parts["atlas"] = {
            **atlas_data.region_facts(view, rows, shown_rows=rows),
            **atlas_data.cities(regions, meridian),
            "layers": [{"name": name, "size": len(layers[name])} for name in layers],
            "periods": [{"name": name, "spelling": spellings[name]} for name in spellings],
            "texts": [atlas_data.text_counts(model.view(period), rows) for period in page_periods],
            "totals": {
                "places": len(view.corpus.places),
                "texts": int(view.corpus.cells["texts"].sum()),
            },
            # If regions are summed from their contents, a profile's scores are ratios to the city.
            "ratios": view.aggregated,
            "attributes": attributes,
            "trips": atlas_data.trips(view, rows),
            "searchable": search,
            "served": served,
            "drawable": served is not None and view.embedding.words is not None,
            "start": start,
        }
        advance(1)
        page = document("atlas", frame, parts, served=served is not None)
    return replace(page, personal=any(answer.look.personal for answer in answers))


def guide_page(
    model: GuideModel,
    who: Who,
    k: int,
    filters: Filters,
    outing: Outing,
    *,
    show: Source | None,
    reading: ReadOptions,
    title: str | None,
    credit: str | None,
    tiles: str | None,
) -> Page:
    """Make the page of one person's places. ``Guide.map`` describes the parameters."""
    k = checked("k", k, 1, MAX_RECOMMENDATIONS, whole=True)
    parts = guide_data.parts(model, who, k, filters, outing, read_answers(show, reading))
    subject = "Places" if outing.start is None else "A tour"
    title = title or f"{subject} for {parts['guide']['user']}"
    frame = Frame(title, credit or "", tiles, from_osm(model.inputs))
    return document("guide", frame, parts)


def default_title(path: Path | None) -> str:
    """Name an atlas's page after its file, if it has one."""
    return path.stem if path else "Atlas"


def shown_layers(view: View, layer: str | Sequence[str] | None) -> Layers:
    """Return the layers that a page shows: those that are named, or else all, the grid last."""
    if isinstance(layer, pd.DataFrame):
        raise InputError("layer chooses among the atlas's own regions. To draw a table, give show.")
    if isinstance(layer, str | Path):
        names: Sequence[str] = [str(layer)]
    else:
        all_layers = view.regions["layer"].unique().tolist()
        names = layer or sorted(all_layers, key=lambda name: name == GRID_LAYER)
    _refuse_files(names, view)
    layers = {name: np.flatnonzero(ids.in_layer(view.regions, name)) for name in names}
    count = sum(len(rows) for rows in layers.values())
    if count > MAX_REGIONS:
        raise InputError(
            f"A map can show {MAX_REGIONS:,} regions, not {count:,}. "
            "Choose a --layer, or a coarser grid."
        )
    return layers


def _refuse_files(names: Sequence[str], view: View) -> None:
    """Point to --show where a layer's name is that of a file."""
    for name in set(names) - set(view.regions["layer"]):
        if Path(name).suffix.lower() in SUFFIXES or os.path.isfile(name):  # noqa: PTH113
            raise InputError(
                f"--layer chooses among the atlas's regions. To draw a file, give --show {name}."
            )


def shown_rows(layers: Layers) -> np.ndarray:
    """Return the rows of a page's regions, in the order in which the page numbers them."""
    return np.concatenate(list(layers.values()))


def _offered_periods(model: AtlasModel, periods: Periods, region_count: int) -> dict[str, str]:
    """Map each period's name on the page to the spelling by which the atlas is asked for it."""
    learnt = model.recipe.periods
    if periods is not None:
        return _asked_periods(periods, learnt)
    if learnt:
        return {name: name for name in learnt}
    # Only an atlas that sums regions from their contents can describe hours that it has not learnt.
    if not model.view().aggregated or region_count > _MOST_REGIONS_FOR_DAY_AND_NIGHT:
        return {}
    try:
        model.view("day")
        model.view("night")
    except InputError:  # Its texts have no times, or all are of one half of the day.
        return {}
    return {"day": "day", "night": "night"}


def _asked_periods(
    periods: str | Sequence[str] | Mapping[str, str], learnt: Mapping[str, str]
) -> dict[str, str]:
    """Spell the periods that the user listed. One that the atlas has learnt goes by its name."""
    if isinstance(periods, Mapping):
        return parse_periods(periods)
    if isinstance(periods, str):
        periods = periods.split(",")
    names = [period.strip() for period in periods]
    spellings = {name: name for name in names if name in learnt}
    others = [period for period in periods if period.strip() not in learnt]
    for name, hours in parse_periods(others).items():
        is_learnt = learnt.get(name) == hours
        spellings[name] = name if is_learnt else hours
    return spellings


def _period_part(
    model: AtlasModel,
    period: str | None,
    layers: Layers,
    categories: Categories | None,
    types: int | None,
) -> Part:
    """Pack all that depends on the period, for the regions and for each layer."""
    rows = shown_rows(layers)
    part = atlas_data.period_facts(model, period, rows, categories)
    scores = part["scores"].reshape(len(rows), len(part["categories"]))
    part["layers"] = []
    first = 0
    for name, layer_rows in layers.items():
        end = first + len(layer_rows)
        facts = layer_facts(model, period, name, layer_rows, types, scores[first:end])
        part["layers"].append(facts)
        first = end
    return part


def _opening_state(
    view: View, layers: Layers, layers_were_named: bool, region: object
) -> dict[str, str]:
    """Choose the layer that the page opens on, and look up the region that it is to select.

    The layer is the first that the user named, or else that of the region, or else that with the
    most regions that are preferred and not thin. A thin region holds too little for its scores to
    be trusted.
    """
    if layers_were_named:
        state = {"layer": next(iter(layers))}
    else:
        well_known = view.preferred & ~view.regions["thin"].to_numpy()
        state = {"layer": max(layers, key=lambda name: well_known[layers[name]].sum())}
    if region is None:
        return state

    selected = view.regions.iloc[ids.find(view.corpus, region).row]
    if selected["layer"] not in layers:
        raise InputError(
            f"{selected['id']} is in the layer {selected['layer']}, which this map leaves out."
        )
    state["region"] = selected["id"]
    if not layers_were_named:
        state["layer"] = selected["layer"]
    return state


def _check_opening_search(model: AtlasModel, words: str, has_index: bool) -> None:
    """Refuse a search that the page could not answer."""
    if not has_index:
        raise UnsupportedError("This map has no index of words, so it cannot open on a search.")
    read_query(model, model.view(), words, "region")


def _default_colouring(answers: list[Answer]) -> str:
    """Return the key of the colouring to open with. An empty key leaves that to the page."""
    for answer in answers:
        if answer.regions is not None:
            return f"{answer.key}:{answer.measures[0].name}"
    return "none" if answers else ""  # Shading would only hide an overlay.


def _named_colouring(
    wanted: str, names_by_kind: dict[str, list[str]], answers: list[Answer]
) -> dict[str, str]:
    """Return the view that opens on the colouring with this name, in whatever case it is written.

    Of equal names, an answer's own counts first, then the atlas's, and last a column of an answer.
    """
    views: dict[str, dict[str, str]] = {}
    for answer in reversed(answers):
        for measure in answer.measures:
            views[measure.name] = _drawing(answer, measure.name, answers)
    for kind, names in names_by_kind.items():
        views |= {name: {"colour": f"{kind}:{name}"} for name in names}
    for answer in reversed(answers):
        for measure in answer.measures[:1]:
            views |= dict.fromkeys(answer.names, _drawing(answer, measure.name, answers))
    views |= {name: {"colour": name} for name in _FIXED_COLOURINGS}
    if wanted in views:
        return views[wanted]

    caseless_views = {name.casefold(): view for name, view in views.items()}
    if wanted.casefold() in caseless_views:
        return caseless_views[wanted.casefold()]
    hint = did_you_mean(wanted, views)
    raise InputError(f"The map has no colouring {wanted!r}.{hint} It has {', '.join(views)}.")


def _drawing(answer: Answer, measure: str, answers: list[Answer]) -> dict[str, str]:
    """Return the view in which an answer is drawn by one of its measures."""
    if answer.regions is not None:
        return {"colour": f"{answer.key}:{measure}"}
    return {"colour": _default_colouring(answers), "measures": urlencode({answer.key: measure})}
