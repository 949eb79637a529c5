"""What the page of an atlas knows of its regions and places.

Scores and reasons are the library's own answers, worked out beforehand. Throughout, ``rows`` are
rows of the atlas's table of regions, in the order in which the page numbers them.
"""

import numpy as np
import pandas as pd
import shapely

from placelore.atlas.corpus import carrying, partners
from placelore.atlas.corpus.corpus import GRID_LAYER
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import profile, twins
from placelore.atlas.queries.profile import Categories
from placelore.atlas.regions import reasons
from placelore.atlas.view import View
from placelore.linalg import scaled
from placelore.web.outlines import COARSE_UNITS, table_positions, unwrapped
from placelore.web.packing import Part, coarse, sparse_rows
from placelore.web.search_index import region_directions

# The page shows so many of each for a region.
_TELLING_WORDS = 12
_NOTABLE_PLACES = 6
_MAIN_TRIPS = 8
_NONE = -1  # This fills the rest of a region's row.

_CITY_GAP_DEGREES = 0.4  # Regions that are further apart are in different cities.
_KM_IN_A_DEGREE = 100  # Roughly.
_MOST_CITIES = 50


def region_facts(view: View, rows: np.ndarray, shown_rows: np.ndarray) -> Part:
    """Pack what holds at all hours for some regions.

    Their neighbours are numbered by their positions in ``shown_rows``.
    """
    regions = view.regions.iloc[rows]
    neighbours = view.corpus.neighbours[rows][:, shown_rows]
    return {
        "ids": regions["id"].tolist(),
        "names": regions["name"].tolist(),
        "area": regions["area_km2"].to_numpy(np.float64),  # In full, as it breaks ties.
        "places": regions["places"].to_numpy(np.float32),
        "notable": _notable_places(view, rows),
        "neighbours": sparse_rows(neighbours, with_values=False),
    }


def _notable_places(view: View, rows: np.ndarray) -> np.ndarray:
    """Return a row for each region, which lists its most notable places that have a name."""
    corpus = view.corpus
    is_named = corpus.public & (corpus.places["name"] != "").to_numpy()
    weights = scaled(view.reasons(rows).places, columns=view.notability * is_named)
    regions, best_places, _ = reasons.best(weights, _NOTABLE_PLACES)
    ranks = np.arange(len(regions)) - np.searchsorted(regions, regions)
    notable = np.full((len(rows), _NOTABLE_PLACES), _NONE, np.int32)
    notable[regions, ranks] = best_places
    return notable


def attributes(view: View, rows: np.ndarray) -> list[Part]:
    """Pack the user's own numbers, both as given and as scaled for comparing regions."""
    scaled_values = {}
    for name, values in twins.aspects(view).items():
        if values.ndim == 1:
            scaled_values[name] = values[rows]
    return [
        {
            "name": name,
            "values": column.to_numpy(np.float64)[rows],
            "scaled": scaled_values.get(name),
        }
        for name, column in carrying.attributes_of(view.corpus).items()
    ]


def trips(view: View, rows: np.ndarray) -> Part | None:
    """Pack each region's main partners on the page, and the trips out to each and back."""
    table = partners.main_trips(view.corpus, rows, _MAIN_TRIPS)
    page_numbers = pd.Index(rows)
    table = table.assign(
        row=page_numbers.get_indexer(table["row"]),
        other=page_numbers.get_indexer(table["other"]),
    )
    table = table[table["other"] >= 0]
    if table.empty:
        return None
    ranks = table.groupby("row").cumcount()

    def by_region(column: str) -> np.ndarray:
        grid = np.full((len(rows), _MAIN_TRIPS), _NONE, np.float32)
        grid[table["row"], ranks] = table[column]
        return grid

    return {
        "partners": by_region("other"),
        "out": by_region("outgoing"),
        "back": by_region("incoming"),
    }


def cities(regions: pd.DataFrame, meridian: float) -> Part:
    """Pack each region's city, and each city's best-known region.

    A city is a group of regions that lies far from the others, and the best known comes first.
    The page shows one at a time, since a map of two cities at once would show two dots.
    """
    lon = unwrapped(regions["lon"].to_numpy(), meridian)
    centres = np.column_stack([lon, regions["lat"]])
    widths_km = np.sqrt(regions[["area_km2"]].to_numpy())
    margins = widths_km / _KM_IN_A_DEGREE + _CITY_GAP_DEGREES / 2

    # Rounding leaves few distinct boxes to unite.
    bounds = np.hstack([centres - margins, centres + margins]).round(1)
    distinct_bounds, box_of_region = np.unique(bounds, axis=0, return_inverse=True)
    boxes = shapely.box(*distinct_bounds.T)
    city_shapes = shapely.get_parts(shapely.union_all(boxes))
    city_of_box = shapely.STRtree(city_shapes).nearest(shapely.centroid(boxes))
    city_of_region = city_of_box[box_of_region]

    evidence = pd.Series(regions["evidence"].to_numpy()).groupby(city_of_region)
    best_first = evidence.sum().sort_values(ascending=False, kind="stable").index
    # A cell of the grid is the best known only in a city that has no other regions.
    busiest = regions[["evidence"]].assign(is_named=regions["layer"] != GRID_LAYER)
    busiest = busiest.assign(city=city_of_region, row=np.arange(len(regions)))
    busiest = busiest.sort_values(["is_named", "evidence"], ascending=False, kind="stable")
    hubs = busiest.groupby("city")["row"].first()
    return {
        "city": best_first.get_indexer(city_of_region).astype(np.int32),
        "hubs": hubs[best_first[:_MOST_CITIES]].tolist(),
    }


def period_facts(
    model: AtlasModel, period: str | None, rows: np.ndarray, categories: Categories | None
) -> Part:
    """Pack the profiles, telling words and character of some regions in one period."""
    view = model.view(period)
    regions = view.regions.iloc[rows]
    region_reasons = view.reasons(rows)
    names, profiles = _profiles(model, period, regions["id"], categories)
    telling_words = region_reasons.words(region_reasons.telling_words(), _TELLING_WORDS)
    widths = [
        {"name": name, "width": vectors.shape[1]}
        for name, vectors in view.embedding.regions.views.items()
    ]
    return {
        "categories": names,
        "scores": profiles["score"].to_numpy(np.float32),
        "words": profiles["words"].fillna("").tolist(),
        "examples": profiles["places"].fillna("").tolist(),
        "telling": telling_words.tolist(),
        "thin": regions["thin"].to_numpy(np.uint8),
        "filled": view.filled[rows].astype(np.uint8),
        "views": widths,
        "character": region_directions(view.character[rows]),
    }


def _profiles(
    model: AtlasModel, period: str | None, region_ids: pd.Series, categories: Categories | None
) -> tuple[list[str], pd.DataFrame]:
    """Return the categories' names, and a row for each region and category, region by region."""
    view = model.view(period)
    # A method without vectors of words has no profiles, but its regions can still be compared.
    if not len(view.corpus.words) or (view.embedding.words is None and categories is None):
        return [], pd.DataFrame(columns=["score", "words", "places"])
    names = profile.scores(view, profile.own_lexicon(categories)).categories

    # A single region is asked for by its id. For more, it is quicker to ask for all at once.
    asked_ids = region_ids.tolist() if len(region_ids) == 1 else []
    table = profile.profile(model, *asked_ids, categories=categories, period=period)
    pairs = pd.MultiIndex.from_product([region_ids, names])
    return names, table.set_index(["id", "category"]).reindex(pairs)


def text_counts(view: View, rows: np.ndarray) -> np.ndarray:
    """Return how many texts each region has in the view's period."""
    return view.regions["texts"].to_numpy(np.float32)[rows]


def places(view: View, rows: np.ndarray, meridian: float) -> Part:
    """Pack the names and positions of the places in these regions. Homes are left out."""
    corpus = view.corpus
    in_a_region = corpus.region_places[rows].sum(axis=0) > 0
    drawn = corpus.public & in_a_region
    table = corpus.places.loc[drawn, ["name", "lat", "lon"]]
    return {
        "drawn": drawn.astype(np.uint8),
        "names": table["name"].tolist(),
        "notability": coarse(view.notability[drawn]),
        "points": table_positions(table, meridian, COARSE_UNITS),
    }
