"""Adding data to an atlas, and telling what that changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas import build
from placelore.atlas.changes import tables, turnover
from placelore.atlas.corpus import bounds, locating, merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.inputs import History, Inputs
from placelore.atlas.corpus.zoning import with_zones
from placelore.atlas.methods import registry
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

_EXPLAINED = 20  # The table of changes lists at most this many regions.
_LEAST_TURN = 1e-6  # A region that changed by less, on a scale from 0 to 1, is not listed.
_ROUNDING = 1e-3  # Two sums of counts that differ by less than this are taken to be equal.


def update(
    previous: AtlasModel,
    inputs: Inputs,
    options: ReadOptions,
    seed: int | None = None,
    dask: str | None = None,
    remove: Sequence[object] = (),
) -> AtlasModel:
    """The atlas with more data and without some places or regions, trained on from where it was."""
    corrects = bool(options.counts or options.rates) or options.kinds is not None
    if not (inputs.sources() or len(remove) or corrects):
        raise InputError(
            "There is nothing to update with: "
            "give --regions, --places, --texts, another input or --remove."
        )
    recipe = previous.recipe if seed is None else replace(previous.recipe, seed=seed)
    method = registry.named(recipe.method)
    if not method.trains:
        raise UnsupportedError(
            f"The method {recipe.method} has no vectors to train on from. Run `embed` again."
        )
    old = previous.corpus
    if old.timezone_given and options.timezone is None:
        options.timezone = old.timezone

    history = History(previous.inputs, previous.fingerprints, previous.ids_at, previous.grounds)
    smaller = _without(old, remove)
    encoder = previous.topics.found_encoder if previous.topics else None
    corpus, edges = build.read(
        smaller, inputs, options, method, history, dask=dask, encoder=encoder
    )
    _note_limits(old, corpus, inputs, history, options)

    grown = any(corpus.table(kind) is not old.table(kind) for kind in ("region", "place", "cell"))
    grown |= corpus.classification is not old.classification
    if edges or grown or corpus.streets is not old.streets or corpus.zones is not old.zones:
        model = build.learn(corpus, recipe, previous, edges)
    else:
        model = replace(previous, corpus=corpus)
    compared = turnover.of_update(smaller, corpus)
    if compared is None:
        changes = _changes(previous.view(), model.view(), linked=bool(edges))
    else:
        changes = _with_words(compared, old, corpus)
    model = replace(model, changes=changes, arrivals=previous.arrivals_in(corpus), index=None)
    return build.reported(model, options)


def _note_limits(
    old: Corpus, corpus: Corpus, inputs: Inputs, history: History, options: ReadOptions
) -> None:
    """Say where the update holds less than one build of all the data would."""
    if inputs.regions is not None:
        new = ~corpus.regions["id"].isin(old.regions["id"]).to_numpy() & ~corpus.on_grid
        for note in merge.limits_of_later_regions(old, corpus.geometries[new], corpus.streets):
            options.note("regions", note)
        bounds.note_later_regions(history, corpus.geometries[new], options)
    counted = any(report.table == "visits" and report.used for report in options.reports)
    if counted:
        options.note("visits", "the atlas keeps no people, so none is linked to earlier visits")


def _without(corpus: Corpus, ids: Sequence[object]) -> Corpus:
    """The corpus without some places and regions."""
    if not len(ids):
        return corpus
    regions, places = _named(corpus, ids)
    if regions.all() or (places.all() and places.any() and not len(corpus.cells)):
        raise InputError("That would leave the atlas empty. Run `embed` for a new one.")
    runtime.say(f"Removed {places.sum():,} places and {regions.sum():,} regions.")
    if regions.any():
        corpus = with_zones(merge.remove_regions(corpus, regions), None, [], ReadOptions())
    if places.any():
        corpus = merge.set_places(corpus, corpus.places[~places])
    return corpus


def _named(corpus: Corpus, ids: Sequence[object]) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the regions and places of some ids. These must be exact: nothing goes on a guess."""
    regions = corpus.names("region")
    places = corpus.names("place")
    values = regions.str.split("/", n=1).str[-1]  # A region's id is LAYER/VALUE.
    known = {*regions, *places, *values}
    typed = [str(name) for name in ids]
    wanted = pd.Series(listed(typed, known.__contains__), dtype=TEXT)
    # The prefix "place:" tells a place from a region of the same id.
    unprefixed = wanted.where(wanted.isin(known), wanted.str.removeprefix("place:"))
    as_places = corpus.stored_ids(unprefixed)
    for name, place in zip(wanted.tolist(), as_places.tolist(), strict=True):
        if place not in known:
            hint = did_you_mean(name, [*regions, *places[corpus.public]])
            raise UnknownIdError(f"This atlas has no place or region {name!r} to remove.{hint}")

    # An id without its layer must fit only one thing. ``choices`` has what each could stand for.
    bare = wanted[~wanted.isin(regions)]
    choices = pd.concat([regions.set_axis(values), ("place:" + places).set_axis(places)])
    choices = choices[choices.index.isin(bare)]
    if choices.index.has_duplicates:
        name = choices.index[choices.index.duplicated()][0]
        raise InputError(
            f"{name!r} could be several things to remove. Give one of {', '.join(choices[name])}."
        )
    is_named = regions.isin(wanted) | values.isin(bare)
    return is_named.to_numpy(), places.isin(as_places).to_numpy()


def _changes(earlier_view: View, view: View, linked: bool) -> pd.DataFrame:
    """The regions whose vectors turned most, with the words that they gained."""
    before = earlier_view.corpus
    after = view.corpus
    old = pd.Index(before.regions["id"]).get_indexer(after.regions["id"])
    rows = np.flatnonzero(old >= 0)
    turn = _turns(earlier_view, view, old[rows], rows, linked)
    turned_count = int((turn > _LEAST_TURN).sum())
    order = np.argsort(-turn, kind="stable")[: min(_EXPLAINED, turned_count)]
    rows = rows[order]

    table = after.regions.iloc[rows].reset_index(drop=True)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(rows) + 1),
            "id": table["id"],
            "change": turn[order],
            "name": table["name"],
            "words": _gained_words(before, after, rows),
        }
    )


def _with_words(compared: turnover.Turnover, before: Corpus, after: Corpus) -> pd.DataFrame:
    """What opened and closed in every region, with the words that the most changed have gained."""
    runtime.say("\n".join(compared.described()))
    table = tables.by_region(compared, after, np.ones(len(after.regions), bool))
    of_each_layer = table["id"].groupby(table["id"].str.partition("/")[0]).head(_EXPLAINED)
    explained = of_each_layer[of_each_layer.isin(before.regions["id"])]
    rows = pd.Index(after.regions["id"]).get_indexer(explained)
    words = _gained_words(before, after, rows).set_axis(explained.index)
    return table.assign(words=words.reindex(table.index, fill_value=""))


def _gained_words(before: Corpus, after: Corpus, rows: np.ndarray) -> pd.Series:
    """The telling words that some regions, which both corpora have, gained."""
    old_rows = pd.Index(before.regions["id"]).get_indexer(after.regions["id"].iloc[rows])
    # These regions' earlier counts of words are moved to the columns that the words have now.
    earlier = locating.moved(
        before.members[old_rows] @ before.bags,
        np.arange(len(rows)),
        after.word_index.get_indexer(before.word_index),
        (len(rows), len(after.words)),
    )
    why = Reasons(after, after.members[rows])
    gained = sparse.csr_array(why.members @ after.bags - earlier)
    gained = with_values(gained, lambda counts: np.where(counts > _ROUNDING, counts, 0))
    scores = telling(gained, after.presence, gained.sum(axis=1))
    words = why.words(scaled(scores, columns=after.readable))
    return pd.Series(words, dtype=TEXT)


def _turns(
    earlier_view: View, view: View, old_rows: np.ndarray, rows: np.ndarray, linked: bool
) -> np.ndarray:
    """How far some regions changed, from 0 to 1.

    ``old_rows`` and ``rows`` are the regions' rows before and after. ``linked`` says whether the
    update brought visits or edges. The change of a *thin* region, which has few places and texts,
    counts for less.
    """
    was = unit(earlier_view.vectors("region")[old_rows])
    now = unit(view.vectors("region")[rows])
    turn = np.linalg.norm(now - was, axis=1) / 2  # Opposite unit vectors are 2 apart.

    # Training moves every region a little. Where some gained or lost contents, only those changed.
    held_before = _content_marks(earlier_view.corpus)[old_rows]
    held = _content_marks(view.corpus)[rows]
    touched = ~np.isclose(held_before, held, rtol=1e-7, atol=_ROUNDING)
    if touched.any() and not linked:
        turn[~touched] = 0

    if view.corpus.zones is not None:  # Attributes and trips are not in the shared space.
        old_numbers = Measures.of(earlier_view.aggregation()).numbers.iloc[old_rows].set_axis(rows)
        numbers = Measures.of(view.aggregation()).numbers.iloc[rows]
        relative = (numbers - old_numbers).abs() / (numbers.abs() + old_numbers.abs())
        turn = np.fmax(turn, relative.max(axis="columns").to_numpy(float))

    evidence = view.regions["evidence"] / view.reference.settings.thin
    weight = np.where(view.regions["thin"], evidence, 1)
    return turn * np.sqrt(np.minimum(weight[rows], 1))


def _content_marks(corpus: Corpus) -> np.ndarray:
    """A number for each region that follows its words, and is the same in any atlas."""
    # Each word gets a weight from 1 to 2 by its hash, and a region's mark is its weighted count.
    of_words = 1 + pd.util.hash_array(corpus.words["word"].to_numpy(object)) / 2.0**64
    return corpus.members @ (corpus.bags @ of_words)
