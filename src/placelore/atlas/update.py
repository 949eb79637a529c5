"""Adding data to an atlas, and telling what that changed."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas import build, methods
from placelore.atlas.corpus.edges import read_extra_edges
from placelore.atlas.corpus.ingest import Inputs, ingest
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.reasons import Reasons
from placelore.atlas.view import View
from placelore.errors import InputError, UnsupportedError
from placelore.inputs.options import ReadOptions
from placelore.linalg import matrix_of, row_numbers, scaled, telling, unit, with_values
from placelore.storage import replace

_EXPLAINED = 20


def update(
    previous: AtlasModel, inputs: Inputs, options: ReadOptions, seed: int | None = None, dask: str | None = None
) -> AtlasModel:
    """The atlas with more data, trained on from where it was."""
    if all(source is None for source in vars(inputs).values()):
        raise InputError("There is nothing to update with: give --regions, --places, --texts or another input.")
    recipe, old, model = previous.recipe, previous.corpus, previous
    if not methods.named(recipe.method).trains:
        raise UnsupportedError(f"The method {recipe.method} has no vectors to train on from. Run `embed` again.")
    methods.named(recipe.method).check(inputs)
    if old.timezone_given and options.timezone is None:
        options.timezone = old.timezone
    inputs = inputs.unseen(previous.inputs, options)
    corpus = ingest(old, inputs, options, dask=dask)
    edges = read_extra_edges(corpus, inputs, options)
    grown = any(corpus.table(kind) is not old.table(kind) for kind in ("region", "place", "cell"))
    if edges or grown or corpus.streets is not old.streets or corpus.zones is not old.zones:
        model = build.learn(corpus, recipe if seed is None else replace(recipe, seed=seed), previous, edges)
    return build.reported(replace(model, changes=_changes(previous.view(), model.view())), options)


def _changes(earlier_view: View, view: View) -> pd.DataFrame:
    """The regions whose vectors turned most, with the words that they gained. A thin region's turn counts for less."""
    before, after = earlier_view.corpus, view.corpus
    old = pd.Index(before.regions["id"]).get_indexer(after.regions["id"])
    rows = np.flatnonzero(old >= 0)
    was, now = unit(earlier_view.vectors("region")[old[rows]]), unit(view.vectors("region")[rows])
    weight = np.minimum(view.regions["evidence"].to_numpy()[rows] / view.reference.settings.thin, 1)
    turn = np.linalg.norm(now - was, axis=1) / 2 * np.sqrt(weight)
    order = np.argsort(-turn, kind="stable")[: min(_EXPLAINED, int((turn > 1e-6).sum()))]
    rows = rows[order]

    earlier = before.members[old[rows]] @ before.bags
    columns = after.word_index.get_indexer(before.word_index)[earlier.indices]
    earlier = matrix_of(row_numbers(earlier), columns, earlier.data, (len(rows), len(after.words)))
    why = Reasons(after, after.members[rows])
    gained = with_values(sparse.csr_array(why.members @ after.bags - earlier), lambda n: np.where(n > 1e-3, n, 0))
    words = why.words(scaled(telling(gained, after.presence, gained.sum(axis=1)), columns=after.readable))
    table = after.regions.iloc[rows].reset_index(drop=True)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(rows) + 1),
            "id": table["id"],
            "change": turn[order],
            "name": table["name"],
            "words": pd.Series(words, dtype="str"),
        }
    )
