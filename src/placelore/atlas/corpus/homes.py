"""Private homes, which count toward their area's mix of places and nothing else.

A home's true position is forgotten as soon as it is read: all that follows knows only its H3 cell
of about 350 m. The middle of that cell is stored, unless the home stands alone, as a farmhouse
does, and so could be picked out. Then it is the middle of a cell of 2 to 20 km with three places.
"""

from collections import Counter
from typing import NamedTuple

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import COARSEST, EXACT, HOMES, MIN_PEOPLE, hidden_ids
from placelore.classification import Classification, categories_in
from placelore.inputs.tables.places import MADE_ID
from placelore.linalg import matrix_of
from placelore.spatial import adjacency, grid
from placelore.text import TEXT

NEAR = 8  # The middle of a cell this fine is at most about 500 m from anything in it.

_DISTRICT_KM2 = 0.15  # A region of this area is larger than any cell of 350 m.
_NEARLY_ALL = 0.9  # This share of the public places, or of an area, counts as the whole.


class Concealed(NamedTuple):
    """Some places with their homes concealed.

    Attributes:
        places: The places as they are stored, with the columns ``home`` and ``resolution``.
        positions: The ``place_id, lat, lon`` by which they are put in regions. For a home, this is
            the middle of its cell of 350 m, even if it is stored in a coarser one.
    """

    places: pd.DataFrame
    positions: pd.DataFrame


def note(count: int) -> str:
    """What the account of the inputs says of homes."""
    return f"{count:,} are private homes, and count only toward their area's mix"


def kinds_of_home(places: pd.DataFrame, classification: Classification) -> np.ndarray:
    """The label that makes each place a home. It is empty for a public place."""
    category_or_name = places["category"].where(places["category"] != "", places["name"])
    codes, labels = category_or_name.factorize()
    kinds = []
    for label in labels.tolist():
        as_home = filter(classification.is_home, categories_in(label))
        kinds.append(next(as_home, ""))
    return np.array(kinds, object)[codes]


def stored_ids(places: pd.DataFrame, classification: Classification) -> pd.Series:
    """The ids that places which were just read are stored under.

    An id that was made from a home's name and position would confirm a guess at them. Such homes
    are numbered within their cell instead, so the same file always gives the same ids.
    """
    kinds = kinds_of_home(places, classification)
    # Without a category, the label comes from the home's name, which must not go into its id.
    stored_kinds = np.where(places["category"] == "", "", kinds)
    homes = places.assign(kind=stored_kinds)[kinds != ""]
    unnamed = homes[homes["place_id"].str.fullmatch(MADE_ID)]
    fine = grid.cells_of(unnamed["lat"], unnamed["lon"], HOMES)
    cells = _crowded(fine, places.drop(unnamed.index).assign(resolution=EXACT))
    unnamed = unnamed.assign(fine=fine, cell=cells).sort_values("fine")
    number = unnamed.groupby(["cell", "kind"]).cumcount()
    keys = zip(unnamed["cell"].tolist(), unnamed["kind"].tolist(), number.tolist(), strict=True)

    ids = places["place_id"].copy()
    ids[homes.index] = hidden_ids(homes["place_id"]).array
    ids[unnamed.index] = hidden_ids(map(repr, keys)).array
    return ids


def conceal(
    places: pd.DataFrame, ids: pd.Series, others: pd.DataFrame, classification: Classification
) -> Concealed:
    """The places under their stored ``ids``, with no more of a home than its category and cell.

    The ``others``, which are stored already, keep a home from standing alone too.
    """
    kinds = kinds_of_home(places, classification)
    home = kinds != ""
    fine = grid.cells_of(places["lat"][home], places["lon"][home], HOMES)
    table = places.assign(place_id=ids.astype(TEXT), home=home, resolution=np.int8(EXACT))
    cells = _crowded(fine, pd.concat([table[~home], others]))

    table.loc[home, ["lat", "lon"]] = np.column_stack(grid.cell_centres(fine))
    positions = table[["place_id", "lat", "lon"]].copy()
    table.loc[home, ["lat", "lon"]] = np.column_stack(grid.cell_centres(cells))
    table.loc[home, "resolution"] = grid.resolutions(cells).astype(np.int8)
    table.loc[home, ["name", "description"]] = ""
    table.loc[home, "category"] = np.where(places["category"][home] == "", "Home", kinds[home])
    return Concealed(table, positions)


def _crowded(fine: np.ndarray, others: pd.DataFrame) -> np.ndarray:
    """The cell to store for each home, given its own cell of 350 m and all the other places.

    It keeps its own if that and the six round it have three places.
    """
    if not len(fine):
        return fine
    # The homes come first here, so the first ``len(fine)`` entries of each array below are theirs.
    company = np.concatenate([fine, cells_of(others)])
    # Going from coarse to fine leaves each home in the finest cell that has three places.
    cells = grid.parents(fine, COARSEST)
    for resolution in range(COARSEST + 1, NEAR):
        parents = grid.parents(company, resolution)
        group = pd.factorize(parents)[0]
        crowded = np.bincount(group)[group] >= MIN_PEOPLE
        cells = np.where(crowded[: len(fine)], parents[: len(fine)], cells)

    places_in = Counter(company.tolist())
    codes, distinct = pd.factorize(fine)
    nearby = []
    for cell in distinct.tolist():
        nearby.append(sum(places_in[neighbour] for neighbour in h3.grid_disk(cell, 1)))
    return np.where(np.array(nearby)[codes] >= MIN_PEOPLE, fine, cells)


def cells_of(places: pd.DataFrame) -> np.ndarray:
    """Each stored place's H3 cell of 350 m, or the coarser one whose middle it was moved to."""
    cells = grid.cells_of(places["lat"], places["lon"], HOMES)
    for resolution in range(COARSEST, HOMES):
        cells = np.where(places["resolution"] == resolution, grid.parents(cells, resolution), cells)
    return cells


def near(places: pd.DataFrame) -> np.ndarray:
    """Which places are stored at or near their true position: all but homes that stand alone."""
    return places["resolution"].to_numpy() >= NEAR


def districts(corpus: Corpus) -> np.ndarray:
    """Which regions are of a layer so coarse that it may count a home that stands alone."""
    return (corpus.layer_km2 >= _DISTRICT_KM2) & ~corpus.on_grid


def at_edges(
    held: sparse.csr_array, public: np.ndarray, cells: pd.Series, regions: pd.DataFrame
) -> sparse.csr_array:
    """The entries that keep homes in a city though the middle of their cell lies just outside it.

    A layer is a whole city if it holds nearly all public places. A home that it lacks goes to the
    region that has most of the home's cell.

    Args:
        held: Regions × places, as the middles of the cells have it.
        public: Which places are no homes.
        cells: The H3 cells of the homes to consider, by their columns in ``held``.
        regions: The ``layer`` and ``geometry`` of those to consider, by their rows in ``held``.
    """
    found = sparse.csr_array(held.shape, dtype=np.float32)
    for _, layer in regions.groupby("layer"):
        inside = held[layer.index.to_numpy()].sum(axis=0) > 0
        lacking = cells[~inside[cells.index]]
        if not len(lacking) or inside[public].sum() < _NEARLY_ALL * public.sum():
            continue
        cell, distinct = pd.factorize(lacking.to_numpy())
        polygons = grid.cell_polygons(distinct)
        shares = adjacency.overlap_shares(polygons, layer["geometry"].to_numpy())
        touching = np.diff(shares.indptr)[cell] > 0  # Whether a home's cell overlaps any region.
        largest_overlap = np.ravel(shares.argmax(axis=1))
        rows = layer.index[largest_overlap[cell[touching]]]
        ones = np.ones(len(rows), np.float32)
        found += matrix_of(rows, lacking.index[touching], ones, held.shape)
    return found


def near_cells(places: pd.DataFrame) -> pd.Series:
    """The cells of the stored homes that do not stand alone, with the index of ``places``."""
    homes = places[places["home"] & near(places)]
    return pd.Series(cells_of(homes), homes.index)


def lone_in(corpus: Corpus, polygons: np.ndarray) -> sparse.csr_array:
    """New polygons × places: the homes that stand alone, where a polygon is sure to hold one.

    Such a home may be anywhere in the smallest region that counts it, or else in its cell.
    """
    lone = np.flatnonzero(~near(corpus.places))
    shape = (len(polygons), len(corpus.places))
    if not len(lone) or not len(polygons):
        return sparse.csr_array(shape, dtype=np.float32)
    ground = grid.cell_polygons(cells_of(corpus.places.iloc[lone]))
    held = sparse.coo_array(corpus.region_places[:, lone])
    pairs = pd.DataFrame({"region": held.row, "home": held.col})
    pairs["area_km2"] = corpus.regions["area_km2"].to_numpy()[held.row]
    smallest = pairs.sort_values("area_km2", kind="stable").drop_duplicates("home")
    ground[smallest["home"]] = corpus.geometries[smallest["region"]]

    shares = sparse.coo_array(adjacency.overlap_shares(ground, polygons))
    sure = shares.data >= _NEARLY_ALL
    ones = np.ones(sure.sum(), np.float32)
    return matrix_of(shares.col[sure], lone[shares.row[sure]], ones, shape)
