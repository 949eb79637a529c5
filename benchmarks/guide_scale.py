"""Guides on generated logs: ten times Gowalla, and a million users. Run by ``guide.py scale``."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from guide_speed import fit_command, warm_up
from support.common import figure, run_python, timed
from support.guide_data import load

import placelore


def multiplied(split, times):
    """Copies of a set, each in its own part of the world.

    One visit in twenty is made in a random copy.
    """
    rng = np.random.default_rng(0)

    def copies(table):
        number = np.arange(times).repeat(len(table))
        return pd.concat([table] * times, ignore_index=True), number

    def tagged(ids, number):
        return ids + "-" + pd.Series(number).astype("str")

    visits, own = copies(split.train)
    away = np.where(rng.random(len(own)) < 0.05, rng.integers(0, times, len(own)), own)
    visits = visits.assign(
        user_id=tagged(visits["user_id"], own), place_id=tagged(visits["place_id"], away)
    )
    places, own = copies(split.places)
    places = places.assign(
        place_id=tagged(places["place_id"], own), lon=(places["lon"] + 35.3 * own + 180) % 360 - 180
    )
    friends, own = copies(split.friends)
    return replace(split, train=visits, places=places, friends=friends.apply(tagged, number=own))


def crowd(split, users=1_000_000, visits=12):
    """Users who each go to some places of one real user, in one of three copies of the world."""
    rng = np.random.default_rng(0)
    world = multiplied(split, 3)
    real = world.train.sort_values("user_id", ignore_index=True)
    lengths = real.groupby("user_id").size().to_numpy()
    model = rng.integers(0, len(lengths), users)
    who = np.arange(users).repeat(rng.geometric(1 / visits, users))
    rows = (lengths.cumsum() - lengths)[model[who]] + rng.integers(0, lengths[model[who]])
    alike = np.argsort(model, kind="stable")
    train = pd.DataFrame({"user_id": who, "place_id": real["place_id"].array.take(rows)})
    return replace(
        world, train=train, friends=pd.DataFrame({"user_id": alike[:-1], "friend_id": alike[1:]})
    )


def scale(name):
    split = load("gowalla")
    large = multiplied(split, 10) if name == "ten-times" else crowd(split)
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        usual = run_python(*fit_command(split, folder))[0] if name == "ten-times" else None
        seconds, peak = run_python(*fit_command(large, folder))
        figure(f"{name}: fit on {len(large.train):,} visits, seconds", seconds)
        if usual:
            figure(f"{name}: fit / that of gowalla", seconds / usual, at_most=12)
        figure(f"{name}: fit, GB", peak, at_most=6)
        figure(f"{name}: the guide's file, GB", (folder / "made.guide").stat().st_size / 1e9)
        guide = placelore.Guide.load(folder / "made.guide")
        guide.recommend(guide.users[0])
        figure(
            f"{name}: users recommended for a second",
            2000 / timed(guide.recommend, guide.users[:2000])[1],
        )
