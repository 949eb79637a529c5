from functools import cache

import pandas as pd
import pytest

import placelore
from placelore.guide.registry import METHODS

# Enough training to learn the town, and no more.
QUICK = {
    "default": {"lessons": 400, "next_lessons": 100, "networks": 1},
    "bpr": {"epochs": 60},
    "srank": {"epochs": 150},
    "geo-srank": {"epochs": 60, "walks": 4},
    "rank-geofm": {"epochs": 20, "rate": 0.05},
    "geomf": {"iterations": 4},
    "irenmf": {"iterations": 4},
}


@pytest.fixture(scope="session")
def fit():
    def quickly(visits, places=None, friends=None, method="default", **settings):
        settings = {"dim": 16, "threads": 1, "quiet": True} | QUICK.get(method, {}) | settings
        return placelore.fit(visits, places, friends, method=method, **settings)

    return quickly


@pytest.fixture(scope="session")
def split(town):
    """The town's visits to learn from, and a random fifth of its (user, place) pairs to find."""
    test = town.visits[["user_id", "place_id"]].drop_duplicates().sample(frac=0.2, random_state=0)
    held = pd.MultiIndex.from_frame(town.visits[["user_id", "place_id"]]).isin(
        pd.MultiIndex.from_frame(test)
    )
    return town.visits[~held], test


@pytest.fixture(scope="session")
def trained(town, split, fit):
    return cache(lambda method: fit(split[0], town.places, town.friends, method))


@pytest.fixture(params=list(METHODS))
def any_guide(request, trained):
    return trained(request.param)


@pytest.fixture(scope="session")
def guide(trained):
    return trained("default")


@pytest.fixture(scope="session")
def guide_file(guide, tmp_path_factory):
    path = tmp_path_factory.mktemp("guide") / "town.guide"
    guide.save(path)
    return path
