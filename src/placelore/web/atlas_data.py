"""What the page of an atlas knows. Scores and reasons are the library's own answers, worked out beforehand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.corpus import carrying, zones
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import profile, twins
from placelore.atlas.queries.clusters import clusters, trust
from placelore.atlas.queries.parameters import Categories
from placelore.atlas.regions import reasons
from placelore.atlas.view import View
from placelore.linalg import scaled, unit
from placelore.web.outlines import UNITS, outlines, positions, unwrapped
from placelore.web.packing import coarse, directions, lists
from placelore.web.search_index import levels

_TELLING_WORDS, _NOTABLE_PLACES, _MAIN_TRIPS = 12, 6, 8
_APART_DEGREES, _MOST_CITIES = 0.4, 50
_TELLING_AXIS = (
    0.3  # A category names an end of the plot's axis if it correlates with it this well.
)


def region_facts(view: View, rows: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
    """What holds at all hours for some regions. Neighbours are numbered as the regions ``shown`` are."""
    corpus, regions, why = view.corpus, view.regions.iloc[rows], view.reasons(rows)
    labelled = corpus.public & (corpus.places["name"] != "").to_numpy()
    region, place, _ = reasons.best(
        scaled(why.places, columns=view.notability * labelled), _NOTABLE_PLACES
    )
    notable = np.full((len(rows), _NOTABLE_PLACES), -1, np.int32)
    notable[region, np.arange(len(region)) - np.searchsorted(region, region)] = place
    return {
        "ids": regions["id"].tolist(),
        "names": regions["name"].tolist(),
        "area": regions["area_km2"].to_numpy(np.float32),
        "places": regions["places"].to_numpy(np.float32),
        "notable": notable,
        "neighbours": lists(corpus.neighbours[rows][:, shown], values=False),
    }


def attributes(view: View, rows: np.ndarray) -> list[dict[str, Any]]:
    """The user's own numbers, for the regions of a page."""
    aspects = {
        name: values[rows] for name, values in twins.aspects(view).items() if values.ndim == 1
    }
    return [
        {"name": name, "values": column.to_numpy(np.float64)[rows], "scaled": aspects.get(name)}
        for name, column in carrying.attributes_of(view.corpus).items()
    ]


def trips(view: View, rows: np.ndarray) -> dict[str, Any] | None:
    """For each region of a page, its main partners among them (−1 for none), and the trips out and back."""
    table = zones.main_trips(view.corpus, rows, _MAIN_TRIPS)
    table = table.assign(
        **{column: pd.Index(rows).get_indexer(table[column]) for column in ("row", "other")}
    )
    table = table[table["other"] >= 0]
    if table.empty:
        return None
    grids = np.full((3, len(rows), _MAIN_TRIPS), -1, np.float32)
    grids[:, table["row"], table.groupby("row").cumcount()] = table[
        ["other", "outgoing", "incoming"]
    ].T
    return dict(zip(("partners", "out", "back"), grids, strict=True))


def cities(regions: pd.DataFrame, middle: float) -> dict[str, Any]:
    """Groups of regions that lie far apart, the best known first: each region's group, and each group's main region.

    A map of two cities at once would show two dots.
    """
    spots = np.column_stack([unwrapped(regions["lon"].to_numpy(), middle), regions["lat"]])
    reach = np.sqrt(regions[["area_km2"]].to_numpy()) / 100 + _APART_DEGREES / 2
    boxes, box = np.unique(
        np.hstack([spots - reach, spots + reach]).round(1), axis=0, return_inverse=True
    )
    surroundings = shapely.box(*boxes.T)
    groups = shapely.STRtree(shapely.get_parts(shapely.union_all(surroundings)))
    group = groups.nearest(shapely.centroid(surroundings))[box]
    evidence = pd.Series(regions["evidence"].to_numpy()).groupby(group)
    order = evidence.sum().sort_values(ascending=False, kind="stable").index
    return {
        "city": order.get_indexer(group).astype(np.int32),
        "hubs": evidence.idxmax()[order[:_MOST_CITIES]].tolist(),
    }


def period_facts(
    model: AtlasModel, period: str | None, rows: np.ndarray, categories: Categories
) -> dict[str, Any]:
    """The profiles, telling words and character of some regions in one period."""
    view = model.view(period)
    regions, why = view.regions.iloc[rows], view.reasons(rows)
    names, table = [], pd.DataFrame(columns=["score", "words", "places"])
    if len(view.corpus.words):
        names = profile.scores(view, profile.own_lexicon(categories)).categories
        table = profile.profile(
            model, *(regions["id"] if len(rows) == 1 else []), categories=categories, period=period
        )
        table = table.set_index(["id", "category"]).reindex(
            pd.MultiIndex.from_product([regions["id"], names])
        )
    return {
        "categories": names,
        "scores": table["score"].to_numpy(np.float32),
        "words": table["words"].fillna("").tolist(),
        "examples": table["places"].fillna("").tolist(),
        "telling": why.words(why.telling_words(), _TELLING_WORDS).tolist(),
        "thin": regions["thin"].to_numpy(np.uint8),
        "filled": view.filled[rows].astype(np.uint8),
        "views": [
            {"name": name, "width": part.shape[1]}
            for name, part in view.embedding.regions.views.items()
        ],
        "character": directions(view.character[rows], levels(len(rows))),
    }


def text_counts(view: View, rows: np.ndarray) -> np.ndarray:
    """How many texts each region has in the view's period."""
    return view.regions["texts"].to_numpy(np.float32)[rows]


def layer_facts(
    model: AtlasModel,
    period: str | None,
    layer: str,
    rows: np.ndarray,
    types: int | None,
    scores: np.ndarray,
) -> dict[str, Any]:
    """A layer's types of area and its plot. ``scores`` are its regions' profiles, which name the plot's axes."""
    view = model.view(period)
    filled = view.filled[rows]
    none, plot = np.zeros(len(rows), np.uint8), np.zeros((len(rows), 2), np.float32)
    if not filled.any():
        return {"type": none, "atypical": none, "types": [], "plot": plot, "axes": [-1] * 4}
    found = clusters(model, types, layer=layer, period=period)
    members = found.set_index("id")[["cluster", "atypical"]].astype(np.uint8)
    kind, atypical = (
        members.reindex(view.regions["id"].iloc[rows], fill_value=0).to_numpy(np.uint8).T
    )
    weights = trust(view.regions.iloc[rows[filled]])
    plot[filled] = _main_axes(unit(view.character[rows[filled]]), weights)
    return {
        "type": kind,
        "atypical": atypical,
        "types": found.drop_duplicates("cluster")[["label", "words"]].to_dict("records"),
        "plot": coarse(plot),
        "axes": _ends(plot[filled], scores[filled]),
    }


def _main_axes(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The first two principal components."""
    centred = np.pad(vectors - np.average(vectors, axis=0, weights=weights), ((0, 0), (0, 1)))
    axes = np.linalg.eigh((centred.T * weights) @ centred)[1][:, :-3:-1]
    return centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]]))


def _ends(plot: np.ndarray, scores: np.ndarray) -> list[int]:
    """The category that grows most towards the plot's left, bottom, right and top, or −1. None is named twice."""
    table = pd.DataFrame(scores)
    table = table.clip(
        upper=table.quantile(0.95), axis=1
    )  # One extreme region must not name an axis.
    agreement = (
        unit((table - table.mean()).fillna(0).to_numpy().T) @ unit((plot - plot.mean(axis=0)).T).T
    )
    towards, ends = np.hstack([-agreement, agreement]), [-1] * 4
    while towards.max(initial=0) > _TELLING_AXIS:
        category, side = divmod(int(towards.argmax()), 4)
        ends[side], towards[category], towards[:, side] = category, 0, 0
    return ends


def geometry(view: View, layers: Sequence[np.ndarray], middle: float) -> list[dict[str, Any]]:
    """Each layer's outlines, and a point inside each region for its label."""
    parts = []
    for rows in layers:
        shapes = view.corpus.geometries[rows]
        pieces, owner = shapely.get_parts(shapes, return_index=True)
        by_size = np.lexsort((-shapely.area(pieces), owner))
        largest = pieces[by_size[np.searchsorted(owner, np.arange(len(shapes)))]]
        spots = shapely.centroid(largest)
        outside = ~shapely.contains(largest, spots)
        spots[outside] = shapely.point_on_surface(largest[outside])
        lon, lat = shapely.get_coordinates(spots).T
        parts.append(outlines(shapes, middle) | {"spots": positions(lat, unwrapped(lon, middle))})
    return parts


def places(view: View, rows: np.ndarray, middle: float) -> dict[str, Any]:
    """The names and positions of the places in these regions. Homes are blank."""
    corpus = view.corpus
    drawn = corpus.public & (corpus.region_places[rows].sum(axis=0) > 0)
    lat, lon = (corpus.places[axis].to_numpy()[drawn] for axis in ("lat", "lon"))
    return {
        "drawn": drawn.astype(np.uint8),
        "names": corpus.places["name"][drawn].tolist(),
        "fame": coarse(view.notability[drawn]),
        "points": positions(lat, unwrapped(lon, middle), UNITS // 10),
    }
