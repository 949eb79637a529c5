"""The vectors themselves, as tables."""

from contextlib import suppress

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import listed
from placelore.atlas.export import frame
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import profile
from placelore.atlas.queries.ranking import candidates
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError

SPACES = ("features", "named", "shared")


def vectors(
    model: AtlasModel,
    kind: str = "region",
    *,
    space: str = "features",
    layer: str | None = None,
    period: str | None = None,
) -> pd.DataFrame:
    """Return the vectors of the regions, places or words, indexed by id.

    A region has three: its learnt ``features``, the plain numbers with ``named`` columns behind
    those, and a vector in the space that is ``shared`` with places and words.
    :meth:`placelore.Atlas.vectors` describes the parameters.
    """
    if space not in SPACES:
        raise InputError(f"The space is features, named or shared, not {space!r}.")
    view = model.view(period)
    ids.check_kind(kind)
    values, column_names = _values(view, kind, space)
    row_names = view.corpus.words["label"] if kind == "word" else view.corpus.names(kind)
    table = frame(row_names, values, column_names)

    if layer is None and kind == "place":
        return table[listed(view.corpus.places)]
    if layer is None:
        return table
    if kind == "region":
        return table[ids.in_layer(view.regions, layer)]
    return table[candidates(view, kind, layer)]


def _values(view: View, kind: str, space: str) -> tuple[np.ndarray, list[str] | None]:
    """Return the vectors, and the names of their columns if they have any."""
    if kind == "region" and space != "shared":
        # Some simple methods' features have names already.
        column_names = view.embedding.regions.columns
        if space == "features" or column_names is not None:
            return view.features, column_names
        encoder = view.encoder("name its features")
        named = encoder.named(view.aggregation(), view.scores)
        return named.to_numpy(), named.columns.tolist()

    if space == "named":
        raise InputError("Only regions have named features.")
    if not len(view.corpus.words):
        raise UnsupportedError(
            "This atlas was made without places or texts, so it has no shared space."
        )
    return view.vectors(kind), None


def labelled(view: View, kind: str, table: pd.DataFrame) -> pd.DataFrame:
    """Put names before a table of vectors, and after it a region's score in each category."""
    if kind == "word":
        return table
    rows = _rows_of(view.corpus, kind, table.index)
    labels = view.corpus.table(kind).filter(["name", "category"])
    parts = [labels.iloc[rows].set_axis(table.index), table]
    if kind == "region" and len(view.corpus.words):
        # A method without word vectors has no profile.
        with suppress(UnsupportedError):
            scores = profile.scores(view)
            profiles = pd.DataFrame(scores.values[rows], table.index, scores.categories)
            parts.append(profiles.add_prefix("profile: "))
    return pd.concat(parts, axis="columns")


def shapes(corpus: Corpus, kind: str, names: pd.Index) -> np.ndarray:
    """Return the polygons of the regions with these ids, or the points of the places."""
    import shapely

    rows = _rows_of(corpus, kind, names)
    if kind == "region":
        return corpus.geometries[rows]
    points = shapely.points(corpus.places[["lon", "lat"]])
    return points[rows]


def _rows_of(corpus: Corpus, kind: str, names: pd.Index) -> np.ndarray:
    return pd.Index(corpus.names(kind)).get_indexer(names)
