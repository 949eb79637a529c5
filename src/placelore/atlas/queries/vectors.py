"""The vectors themselves."""

import numpy as np
import pandas as pd

from placelore.atlas.corpus import ids
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import listed
from placelore.atlas.export import frame
from placelore.atlas.model import AtlasModel
from placelore.atlas.queries.parameters import Layer, Period
from placelore.atlas.queries.ranking import candidates
from placelore.errors import InputError


def vectors(
    model: AtlasModel, kind: str = "region", *, space: str = "features", layer: Layer = None, period: Period = None
) -> pd.DataFrame:
    """Vectors indexed by id.

    A region has its ``features``, and a vector in the space ``shared`` with places and words.
    """
    if space not in ("features", "shared"):
        raise InputError(f"The space is features or shared, not {space!r}.")
    view = model.view(period)
    values = view.features if (kind, space) == ("region", "features") else view.vectors(ids.check_kind(kind))
    table = frame(view.corpus.words["label"] if kind == "word" else view.corpus.names(kind), values)
    if layer is None:
        return table[listed(view.corpus.places)] if kind == "place" else table
    return table[ids.in_layer(view.regions, layer) if kind == "region" else candidates(view, kind, layer)]


def shapes(corpus: Corpus, kind: str, names: pd.Index) -> np.ndarray:
    """The polygons of some regions, or the points of some places."""
    import shapely

    every = corpus.geometries if kind == "region" else shapely.points(corpus.places[["lon", "lat"]])
    return every[pd.Index(corpus.names(kind)).get_indexer(names)]
