"""``next`` for a tourist: without a time, and with the filters."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from placelore.storage import replace

SIGHTS = ["museum", "castle", "park", "bar", "gallery", "pub"]


def at(*places):
    times = pd.date_range("2026-03-01 10:00", periods=len(places), freq="30min")
    return pd.DataFrame({"place_id": places, "time": times})


@pytest.fixture(scope="module", params=["default", "popular"])
def tourists(request, fit):
    """They go round in one order, and photograph each sight twice."""
    rows = []
    for user in range(40):
        start = pd.Timestamp("2026-01-01 10:00") + pd.Timedelta(days=user)
        for turn in range(8):
            sight = SIGHTS[(user + turn // 2) % len(SIGHTS)]
            rows.append((f"u{user}", sight, start + pd.Timedelta(minutes=40 * turn)))
    places = pd.DataFrame({"place_id": SIGHTS, "category": SIGHTS, "lon": 7.0})
    places["lat"] = 45 + np.array([0, 2, 4, 1, 3, 30]) / 1000
    places["opening_hours"] = places["place_id"].map({"castle": "10:00-12:00"})
    visits = pd.DataFrame(rows, columns=["user_id", "place_id", "time"])
    return fit(visits, places, method=request.param)


def test_a_tourist_at_a_museum_four_times_over_is_sent_to_other_places(tourists):
    walked = ["museum"]
    for _ in range(4):
        listed = tourists.next(recent=at(*walked))["place_id"].tolist()
        assert walked[-1] not in listed
        walked.append(listed[0])
    if tourists.method == "default":
        assert walked == SIGHTS[:5]


def test_the_last_place_comes_back_only_once_the_person_has_left(tourists):
    def listed(time):
        return set(tourists.next(recent=at("museum"), time=time)["place_id"])

    assert listed("2026-03-01 10:30") == set(SIGHTS) - {"museum"}
    assert listed("2026-03-02 15:00") == set(SIGHTS) - {"castle"}  # It is shut then.
    assert listed("2026-03-03") == set(SIGHTS)


def test_next_takes_the_filters(tourists):
    def listed(**filters):
        return tourists.next(recent=at("museum"), **filters)

    assert set(listed(category="bar")["place_id"]) == {"bar", "pub"}
    assert set(listed(exclude="castle,park", disliked="bar")["place_id"]) == {"gallery", "pub"}
    assert listed(words="pub")["place_id"][0] == "pub"
    assert listed(near=(45.03, 7), within_km=1)["place_id"].tolist() == ["pub"]
    near = listed(near=(45.03, 7))
    assert near["distance_km"][0] < 0.01 and near["score"].is_monotonic_decreasing
    assert_frame_equal(listed(near=(45.03, 7), k=2, offset=2), near[2:4].reset_index(drop=True))
    here = listed(among="museum")
    assert here.empty and "there now" in here.attrs["notes"][0]


def test_a_guide_without_the_ranker_for_no_time_still_forecasts(guide):
    older = replace(guide.model.recommender, onward_ranker=None)
    forecast = type(guide)(replace(guide.model, recommender=older)).next(recent=at("p3"), k=50)
    assert len(forecast) == 50 and "p3" not in set(forecast["place_id"])
