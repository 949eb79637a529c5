"""The default method: its kernels against NumPy, its ranker, and the next visit."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore.errors import InputError, UnknownIdError, UnsupportedError
from placelore.guide.data.interactions import Person
from placelore.guide.two_stage import candidates
from placelore.guide.two_stage.exposure import exposure_penalties
from placelore.guide.two_stage.features import Features
from placelore.guide.two_stage.holdout import outing_share
from placelore.guide.two_stage.training import merged, untrained
from placelore.kernels import network
from placelore.kernels.shortlist import shortlist
from placelore.storage import replace

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1" / "town.guide"
TIGHT = {
    "history": 4,
    "most_visitors": 3,
    "peers": 5,
    "most_friends": 20,
    "candidates": 15,
    "small_choice": 20,
    "links_back": 3,
}


@pytest.mark.parametrize(
    ("limits", "share", "count"), [({}, 1, 0), ({}, 0.2, 0), (TIGHT, 0.7, 40), ({}, 0, 5)]
)
def test_the_compiled_first_stage_equals_numpy(guide, limits, share, count):
    model, rng = guide.model.recommender, np.random.default_rng(0)
    table = model.data.places.table.assign(
        lat=lambda places: places["lat"].mask(places.index % 9 == 0)
    )
    data = replace(model.data, places=replace(model.data.places, table=table))
    features, allowed = (
        Features(data, model.sources, replace(model.settings, **limits)),
        rng.random(len(table)) < share,
    )
    people = [
        *map(data.person, range(0, 300, 10)),
        Person.nobody(),
        Person.nobody(friends=np.arange(40)),
    ]
    people.append(Person.nobody(hints=np.array([0, 5, 9])))
    codes = (candidates.shortlist, shortlist)
    (group, plain), (_, compiled) = (features.describe(people, allowed, code) for code in codes)
    tails = [features.tails(group, allowed, code, plain, count) for code in codes]
    assert all(map(np.array_equal, *tails))
    assert (plain.sizes > 0).all() == bool(share)
    for expected, found in zip(plain, compiled, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_the_number_of_friends_that_count_can_be_set(town, fit):
    """Fewer than three friends have no places in common, so with two they count for nothing."""
    guide = fit(town.visits[::4], friends=town.friends, most_friends=2, epochs=0)
    many = guide.users[:40]
    assert guide.recommend(friends=many).equals(guide.recommend(friends=many[:2]))


def test_one_query_does_not_load_numba(guide_file):
    code = f"import placelore, sys; g = placelore.load({str(guide_file)!r})"
    code += "; g.recommend('u7', explain=True)"
    subprocess.run(
        [sys.executable, "-c", f"{code}; g.next('u7'); assert 'numba' not in sys.modules"],
        check=True,
    )


@pytest.mark.parametrize("seed", range(2))
def test_the_rankers_gradient_is_that_of_finite_differences(seed):
    rng, names, offsets = np.random.default_rng(seed), list("abcdefgh"), np.array([0, 5, 13, 16])
    table, stands_for = (
        rng.normal(size=(16, 8)).astype(np.float32),
        rng.uniform(1, 3, 16).astype(np.float32),
    )
    wanted = (rng.random(16) * (rng.random(16) < 0.4)).astype(np.float32)
    model = rng.normal(0, 0.3, len(untrained(np.zeros(8), rng))).astype(np.float32)

    def loss(values):
        """By the NumPy code that answers queries, in float64."""
        scores = np.split(merged(names, 0.0, 1.0, [values])(table.T.astype(float)), offsets[1:-1])
        parts = zip(
            scores,
            np.split(wanted, offsets[1:-1]),
            np.split(stands_for, offsets[1:-1]),
            strict=True,
        )
        return sum(want @ (np.log(np.exp(score) @ weight) - score) for score, want, weight in parts)

    slope = np.zeros_like(model)
    assert network.gradient(
        model, table, offsets, wanted, stands_for, np.arange(3), slope
    ) == pytest.approx(loss(model), rel=1e-4)
    for part in np.split(
        np.arange(len(model)), np.cumsum([8, 8 * 48, 48, 48 * 24, 24])
    ):  # Each matrix and bias.
        for _ in range(3):
            step = np.zeros(len(model))
            step[part] = rng.normal(0, 1e-6, len(part))
            assert slope @ step == pytest.approx(
                (loss(model + step) - loss(model - step)) / 2, rel=2e-3, abs=1e-10
            )


def test_the_ranker_learns_what_its_starting_weights_miss(town, split, fit):
    hits = []
    for one in (
        fit(split[0], town.places, town.friends, lessons=1500, epochs=epochs)
        for epochs in (None, 0)
    ):
        found = one.recommend(all_users=True, k=30, everything=True).merge(split[1])
        hits.append((1 / np.log2(found["rank"] + 1)).sum())
    assert hits[0] > 1.05 * hits[1]


def test_outings_are_assumed_only_where_a_persons_places_are_next_door_more_than_by_chance(fit):
    rng, ids = np.random.default_rng(0), np.arange(400)
    places = pd.DataFrame(
        {"place_id": ids, "lat": 45 + ids // 40 * 0.004, "lon": 7 + ids // 4 % 10 * 0.005}
    )
    strolls = (rng.integers(100, size=(3000, 1)) * 4 + np.arange(3)).ravel()
    logs = (
        pd.DataFrame({"user_id": np.arange(9000) // 30, "place_id": one})
        for one in (strolls, rng.permutation(strolls))
    )
    together, apart = (outing_share(fit(log, places, method="popular").model.data) for log in logs)
    assert together > 0.7 and apart < 0.15


def test_penalties_cap_a_places_share_of_lists_and_spare_the_rest():
    scores = np.random.default_rng(0).normal(size=(300, 400))
    scores[:, 0] += 2.5
    cost = exposure_penalties(
        [(np.argsort(-row)[:50], -np.sort(-row)[:50]) for row in scores], np.full(400, -1), 0.3, 1
    )
    before, after = (
        (np.argsort(-one)[:, :10] == 0).any(axis=1).mean() for one in (scores, scores - cost)
    )
    assert before > 0.6 and 0.25 < after < 0.33 and not cost[1:].any()


@pytest.fixture(scope="module")
def commuters(fit):
    """Forty people go from home to a café, an office, and a bar or a gym.

    Only u0 goes to a clinic and a shack.
    """
    rng, rows = np.random.default_rng(0), []
    for user in range(40):
        for day in pd.date_range("2026-01-05", periods=20):
            evening = (
                f"bar{rng.integers(8) if rng.random() < 0.3 else user % 8}"
                if day.weekday() % 2
                else "gym0"
            )
            stops = [
                (8, f"cafe{user % 8}"),
                (10, f"office{user % 5}"),
                (19, evening),
                (23, f"home{user}"),
            ]
            stops += [(15, "clinic0"), (16, "shack0")] * (user == 0)
            rows += [
                (f"u{user}", place, day + pd.Timedelta(minutes=hour * 60 + rng.integers(30)))
                for hour, place in stops
            ]
    visits = pd.DataFrame(rows, columns=["user_id", "place_id", "time"])
    places = visits[["place_id"]].drop_duplicates()
    kinds = (
        places["place_id"]
        .str.rstrip("0123456789")
        .replace({"home": "Home (private)", "shack": "Diner"})
    )
    places = places.assign(
        category=kinds, lat=45 + rng.random(len(places)) / 50, lon=7 + rng.random(len(places)) / 50
    )
    return fit(visits, places, next_lessons=2000)


def test_the_next_visit_follows_the_day(commuters):
    """Their most visited place is never the answer."""
    for day, place in (("2026-01-26", "gym0"), ("2026-01-27", "bar{0}")):
        hits = 0
        for user in range(1, 8):
            recent = pd.DataFrame({"place_id": [f"office{user % 5}"], "time": f"{day} 10:10"})
            hits += commuters.next(f"u{user}", time=f"{day} 19:10", recent=recent)["place_id"][
                0
            ] == place.format(user)
        assert hits >= 6


def test_the_next_visit_follows_the_recent_ones(commuters, tmp_path, cli):
    recent = pd.DataFrame(
        {"place_id": ["cafe3", "gone"], "time": ["2026-01-26 08:05", "2026-01-26 08:30"]}
    )
    found = commuters.next("u3", recent=recent)
    assert found["place_id"][0] == "office3" and "'gone'" in found.attrs["notes"][0]
    assert list(found) == list(commuters.recommend("u3")) and found["score"].is_monotonic_decreasing
    assert commuters.next("u3", recent=recent[:0])["place_id"][0] == "cafe3"
    assert (
        commuters.next("u3", time="2026-01-26 08:00", recent=recent)["place_id"][0] == "cafe3"
    )  # Not yet made.
    assert commuters.next(recent=recent)["place_id"][0].startswith("office")
    commuters.save(tmp_path / "x.guide")
    recent.to_csv(tmp_path / "today.csv", index=False)
    status, out, _ = cli(
        "next", tmp_path / "x.guide", "u3", "--recent", tmp_path / "today.csv", "-k", 1
    )
    assert status == 0 and "office3" in out


def test_the_next_visit_is_a_home_only_on_request_and_can_be_any_place(commuters):
    late = {
        "time": "2026-01-26 23:10",
        "recent": pd.DataFrame({"place_id": ["gym0"], "time": ["2026-01-26 19:10"]}),
    }
    assert commuters.next("u3", homes=True, **late)["place_id"][0] == "home3"
    assert not commuters.next("u3", 1000, **late)["place_id"].str.startswith("home").any()
    everywhere_else = set(commuters.places["place_id"]) - {"home3"}  # That is where they are.
    assert set(commuters.next("u3", 1000, homes=True)["place_id"]) == everywhere_else


def test_the_next_visit_tells_nothing_of_someone_else(commuters):
    def after(*places):
        return commuters.next(
            "u3", 60, recent=pd.DataFrame({"place_id": places, "time": "2026-01-26 15:10"})
        )

    assert_frame_equal(after("home0"), after())
    assert "shack0" not in set(after("clinic0")["place_id"][:5])
    routines, rows = commuters.model.recommender.routines, commuters.model.data.places.rows
    lone = np.array([rows[name] for name in ("clinic0", "shack0", "home0")])
    assert not np.isin(lone, [routines.places.pairs >> 32, routines.places.pairs % 2**32]).any()
    assert (routines.hour_rows[lone] == routines.kinds[lone]).all()
    assert np.ptp(routines.hours[routines.kinds[lone[0]]]) == 0


def test_a_place_that_one_person_goes_to_is_not_shown_through_them(fit):
    visits = [(f"u{user}", f"p{(user + step) % 30}") for user in range(60) for step in range(5)] + [
        ("u0", "secret")
    ]
    visits = pd.DataFrame([*visits, ("u20", "other")], columns=["user_id", "place_id"])
    guide = fit(visits, friends=pd.DataFrame({"user_id": ["u0"], "friend_id": ["u1"]}), lessons=100)
    scores = guide.recommend(friends="u0,u1,u30", k=100).set_index("place_id")["score"]
    assert scores["p2"] > scores["p17"] + 1 and abs(scores["secret"] - scores["other"]) < 0.4


def test_the_next_visit_is_never_to_a_closed_place(commuters):
    shut = pd.DataFrame({"place_id": ["gym0"], "closed": True, "recommend": False})
    assert "gym0" not in set(commuters.update(places=shut, quiet=True).next("u3", 99)["place_id"])


def test_the_hour_favours_what_suits_it(commuters):
    morning, evening = (
        commuters.recommend("u3", among="cafe2,gym0,office1", time=f"2026-01-27 {hour}").set_index(
            "place_id"
        )
        for hour in ("08:00", "10:00")
    )
    gain = morning["score"] - evening["score"]
    assert gain["cafe2"] > 1 and gain["office1"] < -1


def test_next_says_why_it_cannot_answer(commuters, fit):
    untimed = fit(pd.DataFrame({"user_id": list("aab"), "place_id": list("xyx")}))
    with pytest.raises(UnsupportedError, match="without times"):
        untimed.next("a")
    with pytest.raises(UnsupportedError, match="format 1"):
        placelore.load(FORMAT_1).next("u17")
    with pytest.raises(UnknownIdError, match="--recent"):
        commuters.next("u1x")
    with pytest.raises(InputError, match="needs a time"):
        commuters.next(
            "u1",
            recent=pd.DataFrame({"place_id": ["gym0", "bar1"], "time": ["2026-01-26 19:10", None]}),
        )
    assert "No earlier visit" in commuters.next("u1", time="2020-01-01 10:00").attrs["notes"][0]


def test_updates_keep_the_ranker_until_the_log_has_doubled(town, fit):
    group = town.visits["user_id"].str[1:].astype(int) // 100
    guides = [fit(town.visits[group == 0], town.places, lessons=200)]
    for more in (town.visits[group == 1][:500], town.visits[group > 0]):
        guides.append(guides[-1].update(more, quiet=True))
    first, second, third = (one.model.recommender.ranker for one in guides)
    assert first is second is not third
