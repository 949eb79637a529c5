"""Changing a trained guide: more visits, places and friends; fewer users and places."""

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import InputError, UnknownIdError
from placelore.guide.data import worth
from placelore.guide.data.account import report_on, report_on_corrections
from placelore.guide.data.atlas_features import Regions
from placelore.guide.data.geography import Neighbours
from placelore.guide.data.ids import listed_ids
from placelore.guide.data.ingest import with_corrections, with_new_places, with_tables
from placelore.guide.data.interactions import Interactions
from placelore.guide.data.ragged import Rows
from placelore.guide.data.removal import without
from placelore.guide.methods.base import Run
from placelore.guide.model import GuideModel
from placelore.inputs.empty import has_rows
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import InputReport, listed
from placelore.inputs.sources import Source
from placelore.inputs.tables.kinds import read_corrections
from placelore.query import Ids, as_ids
from placelore.storage import replace


def updated(
    model: GuideModel,
    visits: Source | None,
    places: Source | None,
    friends: Source | None,
    forget: Ids | None,
    remove: Ids | None,
    reading: ReadOptions,
) -> GuideModel:
    """The guide with these tables and corrections added, and then these users and places out."""
    forget = as_ids(forget)
    remove = as_ids(remove)
    old = model.data
    corrections = read_corrections(reading)
    data = with_corrections(old, corrections)
    has_tables = any(source is not None for source in (visits, places, friends))
    if has_tables:
        data = with_tables(data, visits, places, friends, reading)
    adds_something = has_tables or bool(corrections)
    if not adds_something and not listed_ids(forget) and not listed_ids(remove):
        raise InputError(
            "There is nothing to update. Give --visits, --places, --friends, --kinds, --forget or "
            "--remove."
        )

    users = listed_ids(forget, data.user_rows)
    spots = listed_ids(remove, data.places.rows)
    forgotten = data.users["user_id"].isin(users).to_numpy()
    removed = data.places.table["place_id"].isin(spots).to_numpy()
    if not adds_something and not forgotten.any() and not removed.any():
        unknown = f"user {users[0]!r}" if users else f"place {spots[0]!r}"
        raise UnknownIdError(f"This guide has no {unknown}, so nothing was changed.")
    has_news = bool(corrections) or has_rows(reading.reports)
    is_read_anew = data.zone != old.zone or data.rating_scale != old.rating_scale
    changes = has_news or is_read_anew or forgotten.any() or removed.any()
    smaller = old
    if changes:
        smaller = worth.judged(without(data, forgotten, removed))
        report_on(smaller, reading)
        report_on_corrections(smaller, corrections, reading)
    _account_for_ids("users", "--forget", users, data.users["user_id"], reading)
    _account_for_ids("places", "--remove", spots, data.places.table["place_id"], reading)
    if not changes:
        runtime.say("There are no new rows, so the guide is as it was.")
        return model

    user_rows = pd.Index(old.users["user_id"]).get_indexer(smaller.users["user_id"])
    place_rows = _old_places(old, smaller)
    data, regions = _with_atlas_features(model, smaller, place_rows)
    recommender = model.recommender.refreshed(data, user_rows, place_rows, Run(model.seed))
    inputs = model.inputs + reading.summary()
    return replace(model, recommender=recommender, regions=regions, inputs=inputs)


def with_places(model: GuideModel, source: Source, reading: ReadOptions) -> GuideModel:
    """The guide with these places after its own, and no training.

    Each borrows what it needs from the places round it.
    """
    old = model.data
    corrected = with_corrections(old, read_corrections(reading))
    data = worth.judged(with_new_places(corrected, source, reading))
    data, regions = _with_atlas_features(model, data, _old_places(old, data))
    neighbours = Neighbours.of(data.places.points, old.n_places)
    recommender = model.recommender.with_places(data, neighbours)
    inputs = model.inputs + reading.summary()
    return replace(model, recommender=recommender, regions=regions, inputs=inputs)


def _old_places(old: Interactions, data: Interactions) -> np.ndarray:
    """The old row of each place, or -1 for a new one."""
    return pd.Index(old.places.table["place_id"]).get_indexer(data.places.table["place_id"])


def _account_for_ids(
    kind: str, flag: str, ids: list[str], known: pd.Series, reading: ReadOptions
) -> None:
    """Say which of the ids to take out the guide lacks. The saved account only counts them."""
    if not ids:
        return
    named = pd.Index(ids).unique()
    unknown = named[~named.isin(known)].tolist()
    report = InputReport(kind, flag, read=len(named))
    report.leave_out("not in the guide", len(unknown))
    reading.reports.append(report)
    if unknown:
        runtime.say(
            f"{flag}: this guide lacks {listed(unknown)}. Either they have gone already, or the "
            "ids are misspelt."
        )


def _with_atlas_features(
    model: GuideModel, data: Interactions, old_rows: np.ndarray
) -> tuple[Interactions, Regions | None]:
    """Places keep their vectors and regions.

    A new one takes its neighbours' vectors, and the regions of a place next door if it has one, as
    a guide keeps no shapes.
    """
    old = model.data.places
    regions = model.regions
    if regions is None or old.vectors is None:
        return data, regions
    first = len(old.table)
    is_new = old_rows < 0
    neighbours = Neighbours.of(np.vstack([old.points, data.places.points[is_new]]), first)
    # Each place's position in a list of the old places followed by the new ones.
    positions = np.where(is_new, first + is_new.cumsum() - 1, old_rows)
    places = replace(data.places, vectors=neighbours.extended(old.vectors)[positions])

    # A further, empty row serves the places that have no neighbour next door.
    offsets = regions.of_places.offsets
    with_empty_row = Rows(np.append(offsets, offsets[-1]), regions.of_places.values)
    lenders = np.append(np.arange(first), np.where(neighbours.next_door, neighbours.closest, first))
    of_places = with_empty_row.take(lenders[positions])
    return replace(data, places=places), replace(regions, of_places=of_places)
