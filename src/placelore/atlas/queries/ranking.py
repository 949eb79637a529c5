"""From scores to the rows of an answer.

Here and in the other queries, a *kind* is "region", "place" or "word", and a *row* is a position in
the atlas's table of that kind.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from placelore import outputs
from placelore.atlas.corpus import ids
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.surroundings import nearest_city
from placelore.atlas.view import View, per_view
from placelore.errors import InputError
from placelore.text import TEXT
from placelore.text.telling import may_be_shown

Column: TypeAlias = np.ndarray | ExtensionArray | list[str]

DECIMALS = 6  # Of the scores in an answer.
# With more than this many candidates for each row of the answer, it pays to thin them out first.
_WORTH_PARTITIONING = 4


class _Layout(NamedTuple):
    """The columns of the atlas's table that give an answer its id, its name and its details."""

    id: str
    name: str
    details: tuple[str, ...]


_LAYOUTS = {
    "region": _Layout("id", "name", ("thin",)),
    "place": _Layout("place_id", "name", ("category", "lat", "lon")),
    "word": _Layout("label", "label", ()),
}


def candidates(view: View, kind: str, layer: str | None) -> np.ndarray:
    """Return a new mask of the regions, places or words that may be in an answer.

    A layer keeps its own regions, or the places inside them.
    """
    allowed = _presentable(view, kind).copy()
    if layer is None:
        return allowed
    if kind == "word":
        raise InputError("Words are in no layer: leave --layer out.")
    in_layer = ids.in_layer(view.regions, layer)
    if kind == "region":
        return allowed & in_layer
    regions_per_place = in_layer.astype(np.float32) @ view.corpus.region_places
    return allowed & (regions_per_place > 0)


@per_view
def _presentable(view: View, kind: str) -> np.ndarray:
    """Mark all but empty regions, homes, and words that are not to be shown."""
    if kind == "region":
        return view.filled
    if kind == "word":
        return may_be_shown(view.corpus.words["word"])
    return view.corpus.public


@per_view
def cities(view: View, kind: str) -> np.ndarray:
    """Return the number of the city of each region or place."""
    if kind == "word":
        raise InputError("A word is in no one city: leave --city and --other-cities out.")
    if kind == "region":
        return view.regions["city"].to_numpy()
    place_points = view.corpus.points[: len(view.corpus.places)]
    return nearest_city(place_points, view.reference.cities) + 1


def in_other_cities(view: View, query: ids.Found, kind: str) -> np.ndarray:
    """Mark the regions or places that are not in the city of a region or place."""
    is_elsewhere = cities(view, kind) != cities(view, query.kind)[query.row]
    if len(view.reference.cities) == 1:
        settings = view.reference.settings
        raise InputError(
            "--other-cities needs an atlas of several cities, and this has one. A city has at "
            f"least {settings.city_regions} regions, and lies {settings.city_km:g} km from others."
        )
    return is_elsewhere


def best_rows(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """Return the ``k`` best of the allowed rows, in order. Of equals, the earlier comes first."""
    rows = np.flatnonzero(allowed)
    if len(rows) > _WORTH_PARTITIONING * k:
        kth_best = np.partition(scores[rows], -k)[-k]
        rows = rows[scores[rows] >= kth_best]
    return rows[best_first(scores[rows])[:k]]


def best_first(scores: np.ndarray) -> np.ndarray:
    """Return the order of falling scores, along the last axis. Equals keep their order."""
    return np.argsort(-scores, kind="stable")


def rounded(scores: np.ndarray) -> np.ndarray:
    """Return scores as an answer gives them."""
    return scores.astype(np.float64).round(DECIMALS)


@per_view
def columns(view: View, kind: str) -> dict[str, np.ndarray | ExtensionArray]:
    """Return the columns of a kind's table as arrays, which are far quicker to index."""
    table = view.regions if kind == "region" else view.corpus.table(kind)
    arrays = {}
    for name, column in table.items():
        is_numeric = column.dtype.kind in "biuf"
        arrays[name] = column.to_numpy() if is_numeric else column.array
    return arrays


def ranked(
    view: View, kind: str, rows: np.ndarray, scores: np.ndarray, more: Mapping[str, Column]
) -> pd.DataFrame:
    """Make an answer: rank, id, score, name, and what else is shown of that kind.

    Args:
        view: The atlas.
        kind: The kind of the rows.
        rows: The rows to show, best first.
        scores: A score for every row of that kind, shown or not.
        more: Further columns, with a value for each row that is shown.
    """
    source = columns(view, kind)
    layout = _LAYOUTS[kind]
    table: dict[str, Column] = {
        "rank": np.arange(1, len(rows) + 1),
        "id": source[layout.id].take(rows),
        "score": rounded(scores[rows]),
        "name": source[layout.name].take(rows),
    }
    for detail in layout.details:
        table[detail] = source[detail].take(rows)
    table.update(more)
    if kind == "region":
        table.update(positions(view, rows))
    return frame(table)


def with_shapes(model: AtlasModel, table: pd.DataFrame) -> pd.DataFrame:
    """Add the polygons if every row is a region, and otherwise the rows' points."""
    corpus = model.corpus
    if "id" in table:
        rows = pd.Index(corpus.regions["id"]).get_indexer(table["id"])
        if np.all(rows >= 0):
            return outputs.with_geometry(table, corpus.geometries[rows])
    return outputs.with_geometry(table, outputs.points(table))


def name_of(view: View, kind: str, row: int) -> str:
    """Return the name of a region, place or word, or else its id."""
    source = columns(view, kind)
    layout = _LAYOUTS[kind]
    return str(source[layout.name][row] or source[layout.id][row])


def positions(view: View, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return the columns lat and lon of the regions in these rows."""
    regions = columns(view, "region")
    return {"lat": regions["lat"][rows], "lon": regions["lon"][rows]}


def frame(table: Mapping[str, Column]) -> pd.DataFrame:
    """Make a table of these columns. It does not copy arrays, so nothing else may hold them."""
    arrays = {}
    for name, column in table.items():
        arrays[name] = pd.array(column, TEXT) if isinstance(column, list) else column
    return pd.DataFrame(arrays, copy=False)
