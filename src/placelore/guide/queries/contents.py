"""What a guide holds."""

from dataclasses import fields

import numpy as np
import pandas as pd

from placelore.errors import InputError
from placelore.guide.data import worth
from placelore.guide.data.ids import as_ids
from placelore.guide.model import GuideModel
from placelore.guide.queries.people import user_rows
from placelore.query import Id
from placelore.text import TEXT


def history(model: GuideModel, user: Id) -> pd.DataFrame:
    """A user's places, most visited first: ``place_id, name, lat, lon, count, category``. This is personal data."""
    person = model.data.person(int(user_rows(model.data, as_ids([user]))[0]))
    table = model.data.places.table.iloc[person.places].assign(count=person.counts.astype(float))
    table = table.sort_values("count", ascending=False, kind="stable", ignore_index=True)
    return table[["place_id", "name", "lat", "lon", "count", "category"]]


def vectors(model: GuideModel, kind: str = "place") -> pd.DataFrame:
    """The factors of each "place" or "user", indexed by id. Those of a user and a place meet in a dot product."""
    if kind not in ("place", "user"):
        raise InputError(f"A guide has vectors of the kinds place and user, not {kind!r}.")
    ids, values = (
        model.data.user_ids if kind == "user" else model.data.places.ids,
        model.recommender.vectors(kind),
    )
    index = pd.Index(ids, dtype=TEXT, name="id")
    return pd.DataFrame(
        values, index, [f"v{column}" for column in range(values.shape[1])], copy=True
    )


def info(model: GuideModel) -> pd.DataFrame:
    """What the guide holds and how it was made: ``property, value``."""
    data, recommender = model.data, model.recommender
    scale = data.rating_scale
    facts = {
        "kind": "guide",
        "method": recommender.name,
        "users": data.n_users,
        "places": data.n_places,
        "places with visits": np.count_nonzero(data.visitors),
        "places with coordinates": data.places.located.sum(),
        "private homes": data.places.homes.sum(),
        "places to recommend": data.places.recommendable.sum(),
        **{f"left out: {reason}": count for reason, count in worth.counted(data).items()},
        "categories": len(data.places.category_names),
        "user-place pairs": len(data.visits.values),
        "low ratings": len(data.disliked.values),
        "rating scale": "none" if scale is None else "{:g} to {:g}".format(*scale),
        "friendships": len(data.friends.values) // 2,
        "times": "no" if data.ages is None else "yes",
        "regions": 0 if model.regions is None else len(model.regions.table),
        "seed": model.seed,
        **{
            one.name: getattr(recommender.settings, one.name)
            for one in fields(recommender.settings)
        },
        **recommender.tuning,
    }
    rows = [(name, str(value)) for name, value in facts.items()]
    for entry in model.inputs:
        source = f"{entry['table']}, {entry['source'] or 'all together'}"
        rows.append((source, f"{entry['read']:,} rows read, {entry['used']:,} used"))
    return pd.DataFrame(rows, columns=["property", "value"])
