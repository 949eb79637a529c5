"""What a guide reads and keeps: ratings, repeated visits, homes, and updates that equal one fit."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import placelore
from placelore.errors import InputError, UnknownIdError
from placelore.guide.data import aggregation
from placelore.guide.data.ingest import read_test_visits
from placelore.inputs.options import ReadOptions

QUIET = {"threads": 1, "quiet": True}
FIXTURES = Path(__file__).parents[1] / "fixtures"
START = pd.Timestamp("2025-01-01")
PLACES = pd.DataFrame(
    {
        "place_id": [f"p{number}" for number in range(40)],
        "lat": 45 + np.arange(40) / 4000,
        "lon": 7.005,
        "name": [f"Spot {number}" for number in range(40)],
        "category": ["Bar", "Cafe", "Museum", "Bakery"] * 10,
    }
)
HOMES = pd.DataFrame(
    {"place_id": ["flat", "cottage"], "lat": 45.005, "lon": 7.005, "category": "Home (private)"}
)


def popular(visits, places=None, friends=None, **more):
    return placelore.fit(visits, places, friends, method="popular", **QUIET, **more)


def log(rows=300, seed=0):
    """Visits by 30 users to the places, over 60 days."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user_id": [f"u{number}" for number in rng.integers(0, 30, rows)],
            "place_id": rng.choice(PLACES["place_id"], rows),
            "time": START + pd.to_timedelta(rng.choice(60 * 1440, rows, replace=False), "min"),
        }
    )


def visit(user, place, time=None, **more):
    times = pd.to_datetime(time if isinstance(time, list | pd.Index) else [time])
    return pd.DataFrame({"user_id": user, "place_id": place, "time": times, **more})


def counts(guide, user):
    return guide.history(user).set_index("place_id")["count"].to_dict()


def listed(guide, user="u0"):
    return set(guide.recommend(user, 99, revisits=True)["place_id"])


def account(guide):
    """All that the guide's account says."""
    return " ".join(
        text for entry in guide.model.inputs for text in [*entry["left_out"], *entry["notes"]]
    )


def reloaded(guide, folder):
    path = folder / f"{len(list(folder.iterdir()))}.guide"
    guide.save(path)
    return placelore.load(path)


def assert_same_contents(one, other):
    one = one.model.data
    other = other.model.data
    assert_frame_equal(one.users, other.users)
    assert_frame_equal(one.places.known, other.places.known)
    for part, names in {
        "places": ["homes", "left_out"],
        "events": ["users", "places", "counts", "days"],
        "friends": ["offsets", "values"],
        "disliked": ["offsets", "values"],
    }.items():
        for name in names:
            np.testing.assert_array_equal(
                getattr(getattr(one, part), name), getattr(getattr(other, part), name)
            )


# Ratings


def rated(values):
    places = [f"p{number}" for number in range(len(values))]
    return pd.DataFrame({"user_id": "me", "place_id": places, "rating": values})


@pytest.mark.parametrize(
    "values", [[0, 1, 2], [10, 30, 50], [1, 5, 6], [1, 5, 55], [0, 4, 5], [1, 2, 3], [0, 1], [1, 1]]
)
def test_a_scale_that_is_not_plainly_one_to_five_is_asked_for(values):
    with pytest.raises(InputError, match=r"row \d+, column 'rating'.*--rating-scale"):
        popular(rated(values))


@pytest.mark.parametrize(
    ("scale", "low", "others"),
    [
        (None, [1, 2], [2.5, 3, 5]),
        ("0,2", [0], [1, 2]),
        ("10,50", [10, 20], [30, 50]),
        ((1, 10), [1, 4], [5]),
        ("1,3", [1], [2, 3]),
        ("-1,1", [-1], [0, 1]),
    ],
)
def test_a_rating_in_the_lowest_third_of_its_scale_is_low(scale, low, others):
    guide = popular(rated(others + low), rating_scale=scale)
    assert set(counts(guide, "me")) == {f"p{number}" for number in range(len(others))}


def test_a_guide_keeps_its_scale_and_checks_updates_by_it(tmp_path):
    guide = reloaded(popular(rated([2, 1, 0]), rating_scale="0,2"), tmp_path)
    assert "new" in counts(guide.update(visit("me", "new", rating=1), **QUIET), "me")
    rated([2, 2, 5]).to_csv(tmp_path / "more.csv", index=False)
    with pytest.raises(InputError, match=r"more\.csv, row 4, column 'rating': '5' .* 0 to 2"):
        guide.update(tmp_path / "more.csv", **QUIET)
    with pytest.raises(InputError, match="ratings are from 0 to 2"):
        guide.update(rated([5]), rating_scale="1,5", **QUIET)


def test_the_latest_rating_counts_whenever_it_arrives(tmp_path):
    liked = visit("me", "p3", ["2025-03-01", "2025-03-05"], rating=5)
    guide = popular(pd.concat([log(), liked, visit("me", "p4")]))
    guide = guide.update(visit("me", "p3", "2024-01-01", rating=1), **QUIET)
    assert counts(guide, "me")["p3"] == 3 and "the guide has later ones" in account(guide)

    guide = reloaded(guide.update(visit("me", "p3", "2025-03-06", rating=1), **QUIET), tmp_path)
    guide = guide.update(visit("me", "p3", "2025-03-02", rating=5), **QUIET)
    assert "p3" not in counts(guide, "me") and "p3" not in listed(guide, "me")
    guide = guide.update(visit("me", "p3", "2025-03-07", rating=4), **QUIET)
    assert counts(guide, "me")["p3"] == 6


def test_a_rating_outlasts_the_time_of_its_visit():
    daily = visit("me", "p3", pd.date_range("2024-01-01", periods=400), rating=np.nan)
    daily.loc[[0, 20], "rating"] = [5, 1]
    assert counts(popular(pd.concat([log(), daily])), "me") == {}


def test_a_low_rating_among_test_visits_is_nothing_to_find():
    test = pd.DataFrame({"user_id": "me", "place_id": ["p1", "p2"], "rating": [1, 5]})
    reading = ReadOptions()
    assert read_test_visits(test, None, reading)["place_id"].tolist() == ["p2"]
    assert reading.reports[0].left_out == {"a low rating": 1}


# Columns that mean something else


@pytest.mark.parametrize(
    ("header", "timed", "role"),
    [
        ("amount", False, "count"),
        ("reviewScore", True, "rating"),
        ("n_visits", True, "count"),
        ("Puntuación", True, "rating"),
    ],
)
def test_numbers_that_may_be_counts_or_ratings_are_asked_about(header, timed, role):
    pairs = log().drop_duplicates(["user_id", "place_id"])
    pairs[header] = np.arange(len(pairs)) % 5 + 1
    pairs = pairs if timed else pairs.drop(columns="time")
    with pytest.raises(InputError, match=f"'{header}'.*visits.{role}={header}") as asked:
        popular(pairs)
    ignoring = re.search(r"none with --map (\S+)=$", str(asked.value))[1]
    assert popular(pairs, columns={ignoring: ""}).model.data.counts.sum() == len(pairs)
    assert popular(pairs, columns={f"visits.{role}": header}).model.data.counts.sum() != len(pairs)


def test_numbers_that_cannot_be_counts_or_ratings_pass():
    pairs = log().drop_duplicates(["user_id", "place_id"]).drop(columns="time")
    pairs = pairs.assign(
        line=np.arange(len(pairs)),
        order_id=np.arange(len(pairs)) * 7,
        age=pairs["user_id"].str[1:].astype(int),
        score=pairs["place_id"].str.len(),
        year=2025,
    )
    assert popular(pairs).model.data.counts.sum() == len(pairs)
    assert popular(log().assign(spent=np.arange(300) % 9)).model.data.counts.sum() == 300


def test_totals_and_means_that_were_joined_on_are_asked_about():
    visits = log(900)
    of_pair = visits.groupby(["user_id", "place_id"])["time"]
    for header, values in [
        ("checkins", visits.groupby("place_id")["time"].transform("size")),
        ("checkins", visits.groupby("user_id")["time"].transform("size")),
        ("visits", of_pair.transform("size")),
        ("visit_count", of_pair.rank()),
        ("stars", visits["place_id"].str[1:].astype(int) % 8 / 2 + 1),
    ]:
        with pytest.raises(InputError, match=f"column '{header}' .* --map"):
            popular(visits.assign(**{header: values}))


def test_a_list_of_friends_keeps_ids_with_spaces_whole():
    friends = pd.DataFrame({"user_id": ["Ann Lee", "Bo"], "friends": ["Bo, Cy Wu", "Ann Lee"]})
    assert popular(visit("Bo", "p1"), None, friends).users == ["Ann Lee", "Bo", "Cy Wu"]


# Visits that come again


def test_a_table_without_times_counts_once_in_any_order_and_format(tmp_path):
    first = log(30).drop(columns="time")
    second = log(30, seed=1).drop(columns="time")
    whole = popular(pd.concat([first, second]))
    guide = reloaded(popular([first, first]).update(second, **QUIET), tmp_path)
    first[::-1].to_csv(tmp_path / "again.csv", index=False)
    guide = guide.update([tmp_path / "again.csv", second], **QUIET)
    assert_same_contents(guide, whole)
    assert "seen before" in account(guide)


@pytest.mark.parametrize(("start", "end"), [(35, 600), (100, 200), (390, 420)])
def test_a_regulars_visits_count_once_in_exports_that_overlap(start, end):
    daily = visit("me", "p1", pd.date_range("2023-09-01 08:00", periods=600))
    first = pd.concat([log(), daily[:400]])
    guide = popular([first, daily[start:end], first])
    assert_same_contents(guide, popular(pd.concat([log(), daily[: max(end, 400)]])))
    assert f"{min(end, 400) - start} visits are in several tables" in account(guide)


def test_exports_that_overlap_count_once_in_a_fit_too():
    visits = log()
    guide = popular([visits[:200], visits[150:]])
    assert_same_contents(guide, popular(visits))
    assert "50 visits are in several tables" in account(guide)

    by_day = visit("me", ["p1", "p1", "p2"], ["2025-01-01"] * 3)
    assert counts(popular([by_day[:1], by_day[1:]]), "me") == {"p1": 2, "p2": 1}


def test_an_export_without_times_that_has_grown_counts_once():
    visits = log().drop(columns="time")
    guide = popular(visits[:200]).update(visits[::-1], **QUIET)
    assert_same_contents(guide, popular(visits))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (range(400), range(35, 400)),
        (range(400), range(365)),
        (range(400), range(10, 100)),
        (range(400), range(200, 700)),
        (range(300, 700), range(400)),
        (range(400), range(400, 800)),
        (range(400, 800), range(400)),
        (range(0, 800, 2), range(1, 800, 2)),
    ],
)
def test_a_long_history_counts_each_visit_once(first, second):
    daily = visit("me", "p3", pd.date_range("2022-01-01 09:00", periods=800))
    guide = popular(daily.iloc[first]).update(daily.iloc[second], **QUIET)
    assert_same_contents(guide, popular(daily.iloc[sorted({*first, *second})]))


def test_the_account_tells_of_visits_that_may_have_been_new():
    daily = visit("me", "p3", pd.date_range("2022-01-01 09:00", periods=400))
    guide = popular(daily.drop(index=50)).update(daily[50:51], **QUIET)
    assert "1 of those are from before their pair's latest 255" in account(guide)


@pytest.mark.parametrize("seed", range(2))
def test_any_split_into_updates_holds_what_one_fit_holds(seed, tmp_path):
    rng = np.random.default_rng(seed)
    visits = log(400, seed)
    visits["place_id"] = visits["place_id"].mask(rng.random(400) < 0.1, "flat")
    visits["count"] = rng.integers(1, 4, 400)
    visits["rating"] = np.where(rng.random(400) < 0.4, rng.integers(1, 6, 400), np.nan)
    # Some times are in UTC, which only the places make local. Some visits have no time.
    zones = np.where(rng.random(400) < 0.5, "Z", "")
    visits["time"] = visits["time"].dt.strftime("%Y-%m-%dT%H:%M:%S") + zones
    visits.loc[visits["rating"].isna() & (rng.random(400) < 0.2), "time"] = None
    places = pd.concat([PLACES, HOMES], ignore_index=True)
    places["lon"] = np.where(rng.random(len(places)) < 0.3, -74.0, 7.0)
    places["closed"] = rng.choice(["yes", "no", ""], len(places))
    friends = pd.DataFrame(rng.integers(0, 35, (60, 2)), columns=["user_id", "friend_id"])
    tables = {"visits": visits, "places": places, "friends": friends.map("u{}".format)}

    pieces = []
    for name, table in tables.items():
        pieces += [(name, part) for _, part in table.groupby(rng.integers(0, 3, len(table)))]
    guide = popular(pieces[0][1], rating_scale="1,5")
    overlap = visits.dropna(subset="time").sample(100, random_state=seed)
    later = [*pieces, pieces[1], pieces[4], ("visits", overlap)]
    for position in rng.permutation(len(later)):
        name, part = later[position]
        guide = guide.update(**{name: part.sample(frac=1, random_state=seed)}, **QUIET)
        if rng.random() < 0.3:
            guide = reloaded(guide, tmp_path)
    assert_same_contents(guide, popular(*tables.values()))


@pytest.mark.parametrize("seed", range(2))
def test_a_split_of_long_histories_loses_only_what_the_account_says(seed, monkeypatch):
    monkeypatch.setattr(aggregation, "MOST_TIMES", 8)
    rng = np.random.default_rng(seed)
    visits = log(200, seed).assign(user_id="me", place_id=rng.choice(["a", "b", "c", "d"], 200))
    parts = [part for _, part in visits.groupby(rng.integers(0, 4, 200))]
    guide = popular(parts[0])
    for part in parts[1:]:
        guide = guide.update(part, **QUIET)
    presumed = sum(map(int, re.findall(r"(\d+) of those", account(guide))))
    assert sum(counts(guide, "me").values()) + presumed == 200


# Places


def test_blank_cells_change_nothing():
    places = PLACES.assign(closed=PLACES["place_id"] == "p0", opening_hours="24/7")
    places = places.assign(description="Cosy", recommend=[None, False] + [None] * 38)
    guide = popular(log(), places)
    blanks = places.assign(**dict.fromkeys(places.columns[1:], ""), is_open="")
    assert_same_contents(guide.update(places=blanks, **QUIET), guide)
    reopened = guide.update(places=pd.DataFrame({"place_id": ["p0"], "closed": "no"}), **QUIET)
    assert listed(reopened) - listed(guide) == {"p0"}


def test_check_ins_describe_the_places_that_the_table_lacks():
    check_ins = visit(["u1", "u2", "u3"], "flat", [None] * 3, venue_category="Home (private)")
    whole = popular([log(), check_ins], PLACES)
    assert "flat" not in listed(whole)
    assert_same_contents(popular(log(), PLACES).update(check_ins, **QUIET), whole)


def test_ids_that_have_gone_already_do_not_stop_the_others(capsys):
    guide = popular(log(), PLACES).update(forget="u1", remove="p1", **QUIET)
    guide = guide.update(forget="u1,u2", remove="p1,p2", threads=1)
    assert "u2" not in guide.users and "p2" not in set(guide.places["place_id"])
    said = capsys.readouterr().err
    assert "--forget: this guide lacks u1" in said and "--remove: this guide lacks p1" in said
    assert "u1" not in str(guide.model.inputs)
    with pytest.raises(UnknownIdError, match="no user 'u1'"):
        guide.update(forget="u1,u2", **QUIET)


def test_forgetting_takes_out_ratings_and_the_visits_that_they_set_aside():
    others = pd.concat([log(), visit("u1", "p1", "2025-04-01", rating=5)])
    guide = popular(pd.concat([others, visit("me", "p3", "2025-02-01", rating=1)]))
    back = visit("me", "p3", "2025-01-15", rating=5)
    guide = guide.update(forget="me", **QUIET).update(back, **QUIET)
    assert_same_contents(guide, popular(pd.concat([others, back])))


def test_a_removed_place_stays_out_until_it_is_listed_again(tmp_path):
    guide = reloaded(popular(log(), PLACES).update(remove="p1", **QUIET), tmp_path)
    guide = guide.update(visit("u1", "p1", "2025-03-01"), **QUIET)
    assert "p1" not in listed(guide) and "the place was removed" in account(guide)
    guide = guide.add_places(PLACES[1:2]).update(visit("u1", "p1", "2025-03-02"), **QUIET)
    assert counts(guide, "u1")["p1"] == 1


def test_the_home_of_a_forgotten_user_is_a_home_when_a_guest_comes():
    guide = popular(pd.concat([log(), visit("me", "flat")]), pd.concat([PLACES, HOMES]))
    guide = guide.update(forget="me", **QUIET).update(visit("u1", "flat"), **QUIET)
    assert "flat" not in listed(guide)


# Atlases


@pytest.fixture(scope="module")
def small_atlas():
    blocks = pd.DataFrame({"id": ["south", "north"], "south": [44.99, 45.005], "west": 7.0})
    blocks = blocks.assign(north=blocks["south"] + 0.015, east=7.01)
    clinic = PLACES[:1].assign(place_id="clinic", category="Clinic")
    shut = PLACES[:2].assign(place_id=["shut", "gone"], closed="yes")
    places = pd.concat([PLACES, clinic, shut, HOMES]).assign(description="With a terrace")
    return placelore.embed({"blocks": blocks}, places, dim=8, **QUIET)


@pytest.mark.parametrize("places", [None, PLACES])
def test_what_an_atlas_knows_of_places_holds_in_a_fit_and_in_updates(small_atlas, places, tmp_path):
    at_home = visit(["u1", "u2", "u3"], "flat", ["2025-02-01"] * 3)
    guide = popular(pd.concat([log(), at_home, visit("u4", "shut")]), places, atlas=small_atlas)
    later = visit("u1", ["cottage", "clinic", "gone"], ["2025-02-02"] * 3)
    guide = reloaded(guide, tmp_path).update(later, **QUIET)
    assert listed(guide) == set(PLACES["place_id"])
    assert {"flat", "cottage"}.isdisjoint(guide.next("u1", 99)["place_id"])
    known = guide.model.data.places
    assert known.sensitive[known.rows["clinic"]]
    assert known.details["description"][known.rows["p1"]] == "With a terrace"


@pytest.mark.parametrize("version", [1, 2])
def test_the_homes_of_an_older_atlas_are_homes(version):
    folder = FIXTURES / f"format-{version}"
    known = placelore.load(folder / "town.guide").model.data.places
    visits = pd.DataFrame({"user_id": "me", "place_id": known.ids})
    places = popular(visits, atlas=folder / "town.atlas").model.data.places
    assert places.homes.sum() == 37 and set(places.ids[places.homes]) == set(known.ids[known.homes])


def test_a_guide_of_format_2_that_lost_its_homes_is_mended(tmp_path):
    """Release 0.2.0 fitted it on rated.csv, with ratings up to ten, an atlas and no places."""
    guide = reloaded(placelore.load(FIXTURES / "format-2" / "atlas-only.guide"), tmp_path)
    assert "flat" not in listed(guide) and counts(guide, "me") == {"p2": 1}
    again = guide.update(FIXTURES / "format-2" / "rated.csv", **QUIET)
    assert_same_contents(again, guide)

    more = pd.DataFrame({"user_id": "me", "place_id": ["p1", "p2"], "rating": [8, 3]})
    assert counts(guide.update(more, **QUIET), "me") == {"p1": 1}
    no_home = pd.DataFrame({"place_id": ["flat"], "category": "Cafe"})
    assert "flat" in listed(again.update(places=no_home, **QUIET))


# Times


@pytest.mark.parametrize("stray", ["2030-02-01", "2025-04-01", "1970-01-01"])
def test_a_stray_date_changes_nothing_for_anyone_else(stray):
    visits = log(900)
    usual = popular(pd.concat([visits, visit("zed", "p1", "2025-02-01")])).model.data
    odd = visit("zed", "p1", stray)
    for guide in popular(pd.concat([visits, odd])), popular(visits).update(odd, **QUIET):
        data = guide.model.data
        np.testing.assert_array_equal(data.ages[:-1], usual.ages[:-1])
        np.testing.assert_array_equal(data.places.left_out, usual.places.left_out)
        assert 0 <= data.ages[-1] <= 60 and "1 visits lie apart" in account(guide)


def test_a_log_may_go_on_after_a_long_pause():
    later = log(50, seed=1)
    later["time"] += pd.Timedelta(days=1000)
    assert popular(log()).update(later, **QUIET).model.data.ages.max() > 1000


@pytest.mark.parametrize("time", ["9999-12-31T23:59-12:00", "0001-01-01T00:00+12:00"])
def test_a_time_at_the_ends_of_the_calendar_is_refused(time):
    guide = popular(log(), PLACES.assign(opening_hours="24/7"))
    rows = pd.DataFrame({"user_id": ["u1"], "place_id": "p1", "time": time})
    for ask in (
        lambda: guide.next("u1", time=time),
        lambda: guide.recommend("u1", time=time),
        lambda: guide.next("u1", recent=rows),
        lambda: guide.update(rows, **QUIET),
        lambda: placelore.embed(places=PLACES, texts=rows.assign(text="live jazz"), **QUIET),
        lambda: placelore.evaluate_guide(log(), split=time[:10], methods="popular", **QUIET),
    ):
        with pytest.raises(InputError, match="years 1800 to 2199"):
            ask()
