"""Changing a trained guide: more visits, places and friends; fewer users and places."""

from typing import Any

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError
from placelore.guide.data import worth
from placelore.guide.data.assembly import assemble
from placelore.guide.data.geography import Neighbours
from placelore.guide.data.ids import listed_ids, refuse_lost_zeros
from placelore.guide.data.ingest import read_tables, report_on
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.places import Places
from placelore.guide.data.ragged import Rows
from placelore.guide.methods.base import Run
from placelore.guide.model import GuideModel
from placelore.inputs.options import ReadOptions
from placelore.inputs.sources import Source
from placelore.storage import replace


def updated(
    model: GuideModel, visits: Source | None, places: Source | None, friends: Source | None, forget: Any, remove: Any,
    reading: ReadOptions,
) -> GuideModel:  # fmt: skip
    """The guide with these tables added, and then these users and places taken out."""
    data = old = model.data
    if any(source is not None for source in (visits, places, friends)):
        table, known, ties = read_tables(visits, places, friends, reading)
        data = assemble(
            table, _described(old.places, known), ties, reading.timezone or old.zone, old
        )
        refuse_lost_zeros(
            "user", ("guide", old.user_ids), ("update", data.user_ids[_old_users(old, data) < 0])
        )
        refuse_lost_zeros(
            "place",
            ("guide", old.places.ids),
            ("update", data.places.ids[_old_places(old, data) < 0]),
        )
    elif not len(listed_ids(forget)) + len(listed_ids(remove)):
        raise InputError(
            "There is nothing to update. Give --visits, --places, --friends, --forget or --remove."
        )
    data = worth.judged(
        _without(
            data, _named(forget, data.user_rows, "user"), _named(remove, data.places.rows, "place")
        )
    )
    report_on(data, None, reading)
    rows = _old_places(old, data)
    data, regions = _with_atlas_features(model, data, rows)
    recommender = model.recommender.refreshed(data, _old_users(old, data), rows, Run(model.seed))
    return replace(
        model, recommender=recommender, regions=regions, inputs=model.inputs + reading.summary()
    )


def with_places(model: GuideModel, source: Source, reading: ReadOptions) -> GuideModel:
    """The guide with these places after its own, and no training. Each borrows from the places round it."""
    old, new = model.data.places, read_tables(None, source, None, reading)[1]
    assert new is not None
    if len(clashes := new["place_id"][new["place_id"].isin(old.ids)]):
        raise InputError(
            f"The guide already has the place {clashes.iloc[0]!r}. Add new places only, or use `update`."
        )
    data = worth.judged(
        replace(model.data, places=Places.of(pd.concat([old.known, new.sort_values("place_id")])))
    )
    data, regions = _with_atlas_features(model, data, _old_places(model.data, data))
    recommender = model.recommender.with_places(
        data, Neighbours.of(data.places.points, len(old.table))
    )
    return replace(
        model, recommender=recommender, regions=regions, inputs=model.inputs + reading.summary()
    )


def _old_users(old: Interactions, data: Interactions) -> np.ndarray:
    return pd.Index(old.users["user_id"]).get_indexer(data.users["user_id"])


def _old_places(old: Interactions, data: Interactions) -> np.ndarray:
    return pd.Index(old.places.table["place_id"]).get_indexer(data.places.table["place_id"])


def _described(old: Places, new: pd.DataFrame | None) -> pd.DataFrame:
    """What a file of places says comes first, and the guide fills its blanks. Visits only fill blanks."""
    if new is None:
        return old.known
    ours, theirs = (table.set_index("place_id").replace("", np.nan) for table in (old.known, new))
    return (
        theirs.combine_first(ours) if "listed" in new else ours.combine_first(theirs)
    ).reset_index()


def _named(names: Any, known: dict[str, int], kind: str) -> np.ndarray:
    """Which rows these ids name. A misspelt one is refused, as it would leave in the file what was meant to go."""
    marked = np.zeros(len(known), bool)
    for name in listed_ids(names, known):
        if name not in known:
            raise UnknownIdError(f"This guide has no {kind} {name!r}, so nothing was changed.")
        marked[known[name]] = True
    return marked


def _without(data: Interactions, users: np.ndarray, places: np.ndarray) -> Interactions:
    """A home that only these users went to goes with them, as does any place that only their visits told of."""
    if not users.any() and not places.any():
        return data
    theirs, others = (np.zeros(data.n_places, bool) for _ in range(2))
    for rows in (data.visits, data.disliked):
        theirs[rows.values[users[rows.owners()]]] = others[rows.values[~users[rows.owners()]]] = (
            True
        )
    places = places | (
        theirs & ~others & (data.places.homes | ~data.places.details["listed"].to_numpy())
    )
    to_user, to_place = (
        np.where(gone, -1, np.cumsum(~gone) - 1).astype(np.int32) for gone in (users, places)
    )

    def kept(rows: Rows, renumbered: np.ndarray) -> Rows:
        owners, values = to_user[rows.owners()], renumbered[rows.values]
        both = (owners >= 0) & (values >= 0)
        return Rows.of(owners[both], values[both], int((~users).sum()))

    events = data.events.only(~users[data.events.users] & ~places[data.events.places])
    if not len(events.users):
        raise InputError("That would leave the guide without any visit. Delete its file instead.")
    smaller = replace(
        data, users=data.users[~users].reset_index(drop=True), places=Places.of(data.places.known[~places]),
        friends=kept(data.friends, to_user), disliked=kept(data.disliked, to_place),
    )  # fmt: skip
    return smaller.with_events(
        replace(events, users=to_user[events.users], places=to_place[events.places])
    )


def _with_atlas_features(
    model: GuideModel, data: Interactions, rows: np.ndarray
) -> tuple[Interactions, Any]:
    """Places keep their vectors and regions. A new one takes its neighbours', as a guide keeps no shapes."""
    old, regions, new = model.data.places, model.regions, rows < 0
    if regions is None or old.vectors is None:
        return data, regions
    neighbours = Neighbours.of(np.vstack([old.points, data.places.points[new]]), len(old.table))
    source = np.where(new, len(old.table) + new.cumsum() - 1, rows)
    nowhere = Rows(
        np.append(regions.of_places.offsets, regions.of_places.offsets[-1]),
        regions.of_places.values,
    )
    borrowed = np.append(
        np.arange(len(old.table)),
        np.where(neighbours.next_door, neighbours.closest, len(old.table)),
    )
    places = replace(data.places, vectors=neighbours.extended(old.vectors)[source])
    return replace(data, places=places), replace(regions, of_places=nowhere.take(borrowed[source]))
