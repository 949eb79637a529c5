"""The queries that show what a guide holds: a user's history, the factors, and a summary."""

from dataclasses import fields

import numpy as np
import pandas as pd

from placelore.errors import InputError, UnknownIdError
from placelore.guide.data import worth
from placelore.guide.data.interactions import Interactions
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import person_of
from placelore.query import Id, as_ids
from placelore.text import TEXT


def history(model: GuideModel, user: Id) -> pd.DataFrame:
    """List a user's places, the most visited first. This is personal data.

    The columns are ``place_id, name, lat, lon, count, category``.
    """
    data = model.data
    [user_id] = as_ids([user])
    person = person_of(data, user_id)
    if person.is_newcomer:
        raise UnknownIdError(f"This guide has no user {user_id!r}.")
    table = data.places.table.iloc[person.places]
    table = table.assign(count=person.counts.astype(float))
    table = table.sort_values("count", ascending=False, kind="stable", ignore_index=True)
    return table[["place_id", "name", "lat", "lon", "count", "category"]]


def vectors(model: GuideModel, kind: str = "place") -> pd.DataFrame:
    """Return the factors of each "place" or each "user", indexed by id.

    The dot product of a user's factors and a place's says how well the place suits the user.
    """
    if kind not in ("place", "user"):
        raise InputError(f"A guide has vectors of the kinds place and user, not {kind!r}.")
    ids = model.data.user_ids if kind == "user" else model.data.places.ids
    index = pd.Index(ids, dtype=TEXT, name="id")
    factors = model.recommender.vectors(kind)
    columns = [f"v{column}" for column in range(factors.shape[1])]
    return pd.DataFrame(factors, index, columns, copy=True)


def info(model: GuideModel) -> pd.DataFrame:
    """Say what the guide holds and how it was made, in the columns ``property, value``."""
    recommender = model.recommender
    facts: dict[str, object] = {"kind": "guide", "method": recommender.name}
    facts |= _facts_of_data(model.data)
    facts["regions"] = 0 if model.regions is None else len(model.regions.table)
    facts["seed"] = model.seed
    for setting in fields(recommender.settings):
        facts[setting.name] = getattr(recommender.settings, setting.name)
    facts |= recommender.tuning

    rows = [(name, str(value)) for name, value in facts.items()]
    for entry in model.inputs:
        source = entry["source"] or "all together"
        usage = f"{entry['read']:,} rows read, {entry['used']:,} used"
        rows.append((f"{entry['table']}, {source}", usage))
    return pd.DataFrame(rows, columns=["property", "value"])


def _facts_of_data(data: Interactions) -> dict[str, object]:
    places = data.places
    left_out = {f"left out: {reason}": count for reason, count in worth.counted(data).items()}
    rating_scale = "none"
    if data.rating_scale is not None:
        worst, best = data.rating_scale
        rating_scale = f"{worst:g} to {best:g}"
    return {
        "users": data.n_users,
        "places": data.n_places,
        "places with visits": np.count_nonzero(data.visitors),
        "places with coordinates": places.located.sum(),
        "private homes": places.homes.sum(),
        "places to recommend": places.recommendable.sum(),
        **left_out,
        "categories": len(places.category_names),
        "user-place pairs": len(data.visits.values),
        "low ratings": len(data.disliked.values),
        "rating scale": rating_scale,
        "friendships": len(data.friends.values) // 2,  # Each is held in both directions.
        "times": "no" if data.ages is None else "yes",
    }
