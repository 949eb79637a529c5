"""Adding data to an atlas, and telling what that changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas import build, methods
from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.edges import read_extra_edges
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import History, Inputs
from placelore.atlas.corpus.zoning import with_zones
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.measures import Measures
from placelore.atlas.regions.reasons import Reasons
from placelore.atlas.view import View
from placelore.errors import InputError, UnknownIdError, UnsupportedError, did_you_mean
from placelore.inputs.options import ReadOptions
from placelore.linalg import scaled, telling, unit, with_values
from placelore.query import listed
from placelore.storage import replace
from placelore.text import TEXT

_EXPLAINED = 20


def update(
    previous: AtlasModel,
    inputs: Inputs,
    options: ReadOptions,
    seed: int | None = None,
    dask: str | None = None,
    remove: Sequence[object] = (),
) -> AtlasModel:
    """The atlas with more data and without some places or regions, trained on from where it was."""
    if not (inputs.sources() or len(remove) or options.counts or options.rates):
        raise InputError(
            "There is nothing to update with: give --regions, --places, --texts, another input or --remove."
        )
    recipe, old, model = previous.recipe, previous.corpus, previous
    if not methods.named(recipe.method).trains:
        raise UnsupportedError(
            f"The method {recipe.method} has no vectors to train on from. Run `embed` again."
        )
    methods.named(recipe.method).check(inputs)
    if old.timezone_given and options.timezone is None:
        options.timezone = old.timezone
    had = pd.Index(pd.concat([old.names("region"), old.names("place")]))
    arrivals = (
        pd.DataFrame({"id": had[:0], "entry": 0})
        if previous.arrivals is None
        else previous.arrivals
    )
    history = History(
        previous.inputs,
        previous.fingerprints,
        lambda entry: had.difference(arrivals["id"][arrivals["entry"] > entry]),
    )
    inputs = inputs.unseen(options, history)
    corpus = ingest(_without(old, remove, options), inputs, options, dask=dask)
    edges = read_extra_edges(corpus, inputs, options)
    grown = any(corpus.table(kind) is not old.table(kind) for kind in ("region", "place", "cell"))
    if edges or grown or corpus.streets is not old.streets or corpus.zones is not old.zones:
        model = build.learn(
            corpus, recipe if seed is None else replace(recipe, seed=seed), previous, edges
        )
    has = pd.Index(pd.concat([corpus.names("region"), corpus.names("place")]))
    new = pd.DataFrame({"id": has.difference(had), "entry": len(previous.inputs)})
    arrivals = pd.concat([arrivals[arrivals["id"].isin(has)], new], ignore_index=True)
    changes = _changes(previous.view(), model.view(), linked=bool(edges))
    return build.reported(replace(model, changes=changes, arrivals=arrivals, index=None), options)


def _without(corpus: Corpus, ids: Sequence[object], options: ReadOptions) -> Corpus:
    """The corpus without some places and regions. An id must be exact: nothing is removed on a guess."""
    if not len(ids):
        return corpus
    regions, places = corpus.names("region"), corpus.names("place")
    values = regions.str.split("/", n=1).str[-1]
    known = {*regions, *places, *values}
    wanted = pd.Series(listed([str(one) for one in ids], known.__contains__), dtype=TEXT)
    bare, as_places = (
        wanted[~wanted.isin(regions)],
        corpus.stored_ids(wanted.where(wanted.isin(known), wanted.str.removeprefix("place:"))),
    )
    for name, place in zip(wanted.tolist(), as_places.tolist(), strict=True):
        if place not in known:
            hint = did_you_mean(name, [*regions, *places[corpus.public]])
            raise UnknownIdError(f"This atlas has no place or region {name!r} to remove.{hint}")
    choices = pd.concat([regions.set_axis(values), ("place:" + places).set_axis(places)])
    choices = choices[choices.index.isin(bare)]
    if choices.index.has_duplicates:
        name = choices.index[choices.index.duplicated()][0]
        raise InputError(
            f"{name!r} could be several things to remove. Give one of {', '.join(choices[name])}."
        )
    gone, closed = (
        (regions.isin(wanted) | values.isin(bare)).to_numpy(),
        places.isin(as_places).to_numpy(),
    )
    if gone.all() or (closed.all() and closed.any() and not len(corpus.cells)):
        raise InputError("That would leave the atlas empty. Run `embed` for a new one.")
    runtime.say(f"Removed {closed.sum():,} places and {gone.sum():,} regions.")
    corpus = (
        with_zones(merge.remove_regions(corpus, gone), None, [], options) if gone.any() else corpus
    )
    return merge.set_places(corpus, corpus.places[~closed]) if closed.any() else corpus


def _marks(corpus: Corpus) -> np.ndarray:
    """A number from 1 to 2 for each word, the same in any atlas."""
    return 1 + pd.util.hash_array(corpus.words["word"].to_numpy(object)) / 2.0**64


def _changes(earlier_view: View, view: View, linked: bool) -> pd.DataFrame:
    """The regions whose vectors turned most, with the words that they gained. A thin region's turn counts for less."""
    before, after = earlier_view.corpus, view.corpus
    old = pd.Index(before.regions["id"]).get_indexer(after.regions["id"])
    rows = np.flatnonzero(old >= 0)
    was, now = unit(earlier_view.vectors("region")[old[rows]]), unit(view.vectors("region")[rows])
    turn = np.linalg.norm(now - was, axis=1) / 2
    # Training moves every region a little. Where some gained or lost contents, only those have changed.
    marks = [one.members @ (one.bags @ _marks(one)) for one in (before, after)]
    touched = np.abs(marks[1][rows] - marks[0][old[rows]]) > 1e-3 + 1e-7 * marks[1][rows]
    turn *= touched if touched.any() and not linked else 1
    if after.zones is not None:  # Attributes and trips are not in the shared space.
        was, now = (Measures.of(one.aggregation()).numbers for one in (earlier_view, view))
        was, now = was.iloc[old[rows]].set_axis(rows), now.iloc[rows]
        turn = np.fmax(
            turn, ((now - was).abs() / (now.abs() + was.abs())).max(axis="columns").to_numpy(float)
        )
    weight = np.where(
        view.regions["thin"], view.regions["evidence"] / view.reference.settings.thin, 1
    )
    turn = turn * np.sqrt(np.minimum(weight[rows], 1))
    order = np.argsort(-turn, kind="stable")[: min(_EXPLAINED, int((turn > 1e-6).sum()))]
    rows = rows[order]

    to = after.word_index.get_indexer(before.word_index)
    earlier = merge.moved(
        before.members[old[rows]] @ before.bags,
        np.arange(len(rows)),
        to,
        (len(rows), len(after.words)),
    )
    why = Reasons(after, after.members[rows])
    gained = with_values(
        sparse.csr_array(why.members @ after.bags - earlier), lambda n: np.where(n > 1e-3, n, 0)
    )
    words = why.words(
        scaled(telling(gained, after.presence, gained.sum(axis=1)), columns=after.readable)
    )
    table = after.regions.iloc[rows].reset_index(drop=True)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(rows) + 1),
            "id": table["id"],
            "change": turn[order],
            "name": table["name"],
            "words": pd.Series(words, dtype=TEXT),
        }
    )
