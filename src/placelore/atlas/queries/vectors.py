"""The vectors themselves."""

from contextlib import suppress

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import listed
from placelore.atlas.export import frame
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries import profile
from placelore.atlas.queries.parameters import Layer, Period
from placelore.atlas.queries.ranking import candidates
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError

SPACES = ("features", "named", "shared")


def vectors(
    model: AtlasModel,
    kind: str = "region",
    *,
    space: str = "features",
    layer: Layer = None,
    period: Period = None,
) -> pd.DataFrame:
    """Vectors indexed by id.

    A region has its learnt ``features``, the plain numbers with ``named`` columns behind those, and a vector in the
    space ``shared`` with places and words.
    """
    if space not in SPACES:
        raise InputError(f"The space is features, named or shared, not {space!r}.")
    view, names = model.view(period), None
    if ids.check_kind(kind) != "region" or space == "shared":
        if space == "named":
            raise InputError("Only regions have named features.")
        if not len(view.corpus.words):
            raise UnsupportedError(
                "This atlas was made without places or texts, so it has no shared space."
            )
        values = view.vectors(kind)
    elif space == "named" and view.embedding.regions.columns is None:
        named = view.encoder("name its features").named(view.aggregation(), view.scores)
        values, names = named.to_numpy(), named.columns.tolist()
    else:
        values, names = view.features, view.embedding.regions.columns
    table = frame(
        view.corpus.words["label"] if kind == "word" else view.corpus.names(kind), values, names
    )
    if layer is None:
        return table[listed(view.corpus.places)] if kind == "place" else table
    return table[
        ids.in_layer(view.regions, layer) if kind == "region" else candidates(view, kind, layer)
    ]


def labelled(view: View, kind: str, table: pd.DataFrame) -> pd.DataFrame:
    """The vectors between what a reader needs: first the name, and last a region's score in each category."""
    if kind == "word":
        return table
    rows = pd.Index(view.corpus.names(kind)).get_indexer(table.index)
    parts = [
        view.corpus.table(kind).iloc[rows].filter(["name", "category"]).set_axis(table.index),
        table,
    ]
    if kind == "region" and len(view.corpus.words):
        with suppress(UnsupportedError):  # A method without word vectors has no profile.
            scored = profile.scores(view)
            parts.append(
                pd.DataFrame(scored.values[rows], table.index, scored.categories).add_prefix(
                    "profile: "
                )
            )
    return pd.concat(parts, axis="columns")


def shapes(corpus: Corpus, kind: str, names: pd.Index) -> np.ndarray:
    """The polygons of some regions, or the points of some places."""
    import shapely

    every = corpus.geometries if kind == "region" else shapely.points(corpus.places[["lon", "lat"]])
    return every[pd.Index(corpus.names(kind)).get_indexer(names)]
