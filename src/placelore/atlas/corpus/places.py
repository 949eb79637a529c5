"""Newer places, which join a corpus, replace those of the same id, or close them."""

from typing import NamedTuple

import pandas as pd

from placelore.atlas.corpus import homes, merge
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.corpus.privacy import hidden_ids
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.inputs.tables.places import MADE_ID, SAME_PLACE_KM, read_place_news
from placelore.spatial.sphere import haversine_km
from placelore.text import TEXT, is_among

# A file is taken for a newer copy of an earlier one if this share of its public places is known.
_MOST = 0.5


class NewPlaces(NamedTuple):
    table: pd.DataFrame  # All the places that the corpus is to have.
    # The new places are put in regions by these positions. It is None if no place changes.
    positions: pd.DataFrame | None
    closed: pd.DataFrame | None  # The hashed ids of the places that have closed, if any have.
    given: pd.Series  # The stored ids of the open places that were read.
    extracted: pd.Series  # Those of them that only extracts have.


def read(corpus: Corpus, source: Source | None, options: ReadOptions) -> NewPlaces:
    """The corpus's places after those of a source have come, and the closed ones have gone."""
    if source is None:
        none = corpus.places["place_id"][:0]
        return NewPlaces(corpus.places, None, corpus.closed, none, none)
    news = read_place_news(source, options, some_open=not len(corpus.places))

    # A place stays closed until a file says that it is open. A blank cell says nothing.
    given = news.open
    closed = corpus.closed_places
    if len(closed):
        hidden = hidden_ids(given["place_id"])
        still_closed = hidden.isin(closed) & (given["closed"] != 0).to_numpy()
        options.leave_out("places", "closed before, and not said to be open", still_closed.sum())
        closed = closed.difference(hidden[~still_closed])
        given = given[~still_closed]
    given = merge.scrubbed(given).reset_index(drop=True)
    closing = merge.scrubbed(news.closed)

    _check_ids(corpus, given, options)
    ids = _stored_ids(corpus, given, options)
    table, positions = with_places(corpus, given, ids)
    is_given = is_among(table["place_id"], positions["place_id"])
    home_count = int(table["home"][is_given].sum())
    if home_count:
        options.note("places", homes.note(home_count))
    if len(closing) and len(corpus.places):
        gone = table["place_id"].isin(_closed_ids(corpus, given, closing))
        open_ids = pd.concat([ids, homes.stored_ids(given, corpus.classification)])
        gone &= ~table["place_id"].isin(open_ids)
        options.note("places", f"{gone.sum():,} that have closed are taken out of the atlas")
        table = table[~gone].reset_index(drop=True)

    # The id that is made for a home would confirm a guess at its name and position.
    is_home = homes.kinds_of_home(closing, corpus.classification) != ""
    secret = closing["place_id"].str.fullmatch(MADE_ID) & is_home
    closed = closed.union(hidden_ids(closing["place_id"][~secret]))
    kept = pd.DataFrame({"id": pd.Series(closed, dtype=TEXT)}) if len(closed) else None
    extracted = ids[is_among(given["place_id"], news.extracted)]
    if table.equals(corpus.places):
        return NewPlaces(corpus.places, None, kept, ids, extracted)
    return NewPlaces(table, positions, kept, ids, extracted)


def with_places(
    corpus: Corpus, read: pd.DataFrame, ids: pd.Series | None = None
) -> homes.Concealed:
    """The corpus's table of places together with some that were just read, with homes concealed.

    Args:
        corpus: Its places stay, unless a new one has their id.
        read: The new places, which have been through ``merge.scrubbed``.
        ids: The ids to store them under, if not those that ``homes.stored_ids`` gives.
    """
    read = read.reset_index(drop=True)
    if ids is None:
        ids = homes.stored_ids(read, corpus.classification)
    others = corpus.places
    if len(others):
        replaced = pd.concat([ids, corpus.stored_ids(read["place_id"])])
        others = others[~others["place_id"].isin(replaced)]
    new = homes.conceal(read, ids, others, corpus.classification)
    table = pd.concat([others, new.places]).sort_values("place_id", ignore_index=True)
    return homes.Concealed(table, new.positions)


def _stored_ids(corpus: Corpus, given: pd.DataFrame, options: ReadOptions) -> pd.Series:
    """The ids to store places under.

    A home without an id is known only by its number in its cell, so it may be an earlier one or a
    neighbour. It is a neighbour if the public places that come with it are mostly new as well.
    """
    ids = homes.stored_ids(given, corpus.classification)
    stored = corpus.places["place_id"]
    home = homes.kinds_of_home(given, corpus.classification) != ""
    taken = home & given["place_id"].str.fullmatch(MADE_ID) & ids.isin(stored)
    if not taken.any():
        return ids
    if home.all() or ids[~home].isin(stored).mean() >= _MOST:
        advice = "are taken for the earlier ones of their cells. If they are others, give them ids"
        options.note("places", f"{taken.sum():,} homes have no id, and {advice}")
        return ids
    # Each neighbour's id is hashed again until no stored place has it.
    while taken.any():
        ids[taken] = hidden_ids(ids[taken]).array
        taken &= ids.isin(stored)
    return ids


def _closed_ids(corpus: Corpus, given: pd.DataFrame, closing: pd.DataFrame) -> pd.Series:
    """The stored ids of some closed places, among those of the open ones that came with them."""
    # Homes without an id are numbered within their cell, so it is the last numbers that go.
    placed = closing[closing["lat"].notna()]
    open_then_closed = pd.concat([given, placed], ignore_index=True)
    numbered = homes.stored_ids(open_then_closed, corpus.classification)
    return pd.concat([numbered, corpus.stored_ids(closing["place_id"])])


def _check_ids(corpus: Corpus, given: pd.DataFrame, options: ReadOptions) -> None:
    """Refuse a file that numbers its places anew: it would replace others that are still there."""
    pairs = given.merge(corpus.places[corpus.public], on="place_id", suffixes=("", "_before"))
    km = haversine_km(pairs["lat"], pairs["lon"], pairs["lat_before"], pairs["lon_before"])
    moved = pairs[km > SAME_PLACE_KM]
    renamed = moved["name"] != moved["name_before"]
    # A place that has no name can be told from another only by its category.
    recategorised = (moved["name"] == "") & (moved["category"] != moved["category_before"])
    strangers = moved[renamed | recategorised]
    if len(strangers) > max(1, len(pairs) / 2):
        raise InputError(
            f"{len(strangers):,} of these places have the id of another place elsewhere in the "
            f"atlas, such as {strangers['place_id'].iloc[0]!r}. Give each its own id, or have ids "
            "made with --map places.place_id=."
        )
    if len(moved):
        options.note("places", f"{len(moved):,} replace a place of their id that lay elsewhere")
