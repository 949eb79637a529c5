"""Tours: their shape, their timetable, what they learn from the log, and the search."""

import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import shapely
from integer_tours import best_value, first_candidates
from pandas.testing import assert_frame_equal

import placelore
from placelore import taxonomy
from placelore.errors import InputError, UnknownIdError, UnsupportedError
from placelore.guide.queries.filters import Filters
from placelore.guide.queries.people import Who
from placelore.guide.tours import search
from placelore.guide.tours.activities import ACTIVITIES
from placelore.guide.tours.outing import Outing
from placelore.guide.tours.planning import plan
from placelore.streets.model import Network, StreetMap
from placelore.streets.network import link_matrix

MONDAY = "2026-01-05 "
KINDS = {
    "hotel": "Hotel",
    "museum": "Art Museum",
    "gallery": "Art Gallery",
    "park": "Park",
    "garden": "Garden",
    "square": "Plaza",
    "statue": "Monument",
    "cafe": "Café",
    "bistro": "French Restaurant",
    "trattoria": "Italian Restaurant",
    "bar": "Bar",
    "pub": "Pub",
    "market": "Market",
    "church": "Church",
    "flat": "Home (private)",
}


def village_places(**hours):
    """The places lie along one street, 80 m apart."""
    places = pd.DataFrame({"place_id": list(KINDS), "category": list(KINDS.values()), "lat": 45.0})
    places["lon"] = 7 + 0.001 * np.arange(len(places))
    return places.assign(name=places["place_id"], opening_hours=places["place_id"].map(hours))


def everywhere(people=12):
    """Everyone goes to every place, each on a day of its own and with no time of day."""
    days = pd.date_range(end="2025-02-28", periods=len(KINDS), freq="7D")
    rows = []
    for user in range(people):
        for place, day in zip(KINDS, np.roll(days, user), strict=True):
            rows.append((f"u{user}", place, day))
    return pd.DataFrame(rows, columns=["user_id", "place_id", "time"])


def steps(people, origin, destination, minutes, days=(1,)):
    rows = []
    for day in days:
        noon = pd.Timestamp(2025, 3, day, 12)
        for user in range(people):
            rows.append((f"u{user}", origin, noon))
            rows.append((f"u{user}", destination, noon + pd.Timedelta(minutes=minutes)))
    return pd.DataFrame(rows, columns=["user_id", "place_id", "time"])


@pytest.fixture(scope="module")
def village_of():
    def fitted(*more, **hours):
        visits = pd.concat([everywhere(), *more])
        return placelore.fit(visits, village_places(**hours), method="popular", quiet=True)

    return fitted


@pytest.fixture(scope="module")
def village(village_of):
    return village_of(museum="Tu-Su 10:00-17:00", gallery="15:00-16:00", park="not readable")


def ids(tour):
    return tour["place_id"].tolist()


def test_any_method_plans_a_tour_between_its_ends(any_guide):
    tour = any_guide.tour("u17", start="p3", end="p88", stops=6, explain=True)
    assert tour["stop"].tolist() == [1, 2, 3, 4, 5, 6] and tour["place_id"].is_unique
    assert (ids(tour)[0], ids(tour)[-1]) == ("p3", "p88")
    assert (tour["reason"][1:-1] != "").all()


def test_only_the_ends_that_are_places_have_rows(village):
    assert len(village.tour(start="hotel")) == 5
    assert ids(village.tour(start="hotel", end="bar", stops=2)) == ["hotel", "bar"]
    round_trip = ids(village.tour(start="hotel", end="hotel", stops=4))
    assert round_trip[::3] == ["hotel", "hotel"] and len(set(round_trip)) == 3
    tour = village.tour(start=(45.001, 7), end="45.001,7.01", stops=3, geometry=True)
    assert len(tour) == 3 and tour["walk_min"][0] > 0 and tour.geometry.x.tolist() == [*tour["lon"]]
    assert "The last walk" in tour.attrs["notes"][0]


def test_a_tour_along_a_street_never_turns_back(village):
    assert village.tour(start="hotel", end="market", stops=6)["lon"].is_monotonic_increasing


@pytest.mark.parametrize(("day", "hours"), [("2026-01-05", 12), ("2026-01-06", 11.5)])
def test_a_day_keeps_to_the_hours_and_has_its_meals(village, day, hours):
    tour = village.tour(start="hotel", end="hotel", time=f"{day} 10:00", hours=hours)
    minute = pd.Timedelta(minutes=1)
    on_the_way = (tour["walk_min"] + tour["wait_min"]) * minute
    assert (tour["arrival"] == tour["departure"].shift() + on_the_way)[1:].all()
    assert (tour["departure"] == tour["arrival"] + tour["stay_min"] * minute).all()
    assert tour["wait_min"].min() == 0
    assert tour["arrival"].iloc[-1] <= tour["arrival"][0] + 60 * hours * minute

    stops = tour.set_index("place_id")
    lunch, dinner = stops.query("activity == 'meal'")["arrival"].dt.hour
    assert 11 <= lunch <= 14 and 18 <= dinner <= 21
    assert (stops.query("activity == 'drink'")["arrival"].dt.hour >= 16).all()
    assert ("museum" in stops.index) == (day == "2026-01-06")


def test_a_tour_waits_for_a_place_to_open_and_leaves_before_it_shuts(village):
    tour = village.tour(start="hotel", stops=2, among="gallery", time=MONDAY + "14:00")
    assert tour["arrival"][1] == pd.Timestamp(MONDAY + "15:00") and tour["wait_min"][1] > 50
    with pytest.raises(InputError, match=r"opening hours.*another --time"):
        village.tour(start="hotel", stops=2, among="gallery", time=MONDAY + "15:40")


def test_a_time_with_a_zone_is_made_local(village):
    tour = village.tour(start="hotel", time="2026-01-05T09:00Z")
    assert tour["arrival"][0] == pd.Timestamp(MONDAY + "10:00")


def test_stops_vary_unless_the_query_asks_for_one_kind(village):
    assert village.tour(start="hotel", stops=6, diversity=1)["activity"].is_unique
    crawl = village.tour(start="hotel", stops=3, category="restaurant", time=MONDAY + "15:00")
    assert set(ids(crawl)[1:]) == {"bistro", "trattoria"}


def test_the_filters_and_the_querys_visits_hold(village):
    usual = ids(village.tour(start="hotel", stops=4))[1:]
    for keyword in ("exclude", "visited", "disliked"):
        assert set(usual).isdisjoint(ids(village.tour(start="hotel", **{keyword: usual})))
    assert usual[0] in ids(village.tour(start="hotel", visited=usual[0], revisits=True))
    assert "market" in ids(village.tour(start="hotel", stops=3, words="market"))
    near = village.tour(start="hotel", stops=3, near=(45, 7.011), within_km=0.1)
    assert set(ids(near)[1:]) <= {"bar", "pub", "market"}


def test_a_persons_taste_counts(guide):
    def stops(user):
        return frozenset(ids(guide.tour(user, start=(45.0, 7.0), stops=6)))

    assert len({stops(f"u{user}") for user in range(8)}) >= 4


def test_no_stop_is_a_home_nor_unasked_a_sensitive_place(village):
    assert {"flat", "church"}.isdisjoint(ids(village.tour(start="market", stops=13)))
    assert "flat" not in ids(village.tour("u1", start="market", stops=14, everything=True))
    assert "church" in ids(village.tour(start="market", stops=2, category="church"))
    with pytest.raises(InputError, match="private home"):
        village.tour(start="flat")
    assert ids(village.tour("u1", start="flat"))[0] == "flat"


def test_the_log_teaches_what_follows_what_and_the_stays_from_three_people_up(village_of):
    def tour(*more):
        return village_of(*more).tour(start="park", stops=2, among="gallery,garden,bar,pub")

    def stay(*more):
        return village_of(*more).tour(start="hotel", stops=2, among="park")["stay_min"][1]

    others = pd.concat([steps(12, "bar", "pub", 30, [20]), steps(12, "pub", "bar", 30, [21])])
    for place in ("gallery", "garden"):  # They are as far from the park.
        assert ids(tour(others, steps(12, "park", place, 100)))[1] == place
        assert_frame_equal(tour(others, steps(2, "park", place, 100, range(1, 15))), tour(others))
    assert stay(steps(12, "park", "square", 100)) > stay() == 40
    assert stay(steps(2, "park", "square", 100, range(1, 15))) == 40


def test_a_log_without_times_gives_tours_also_after_an_update():
    guide = placelore.fit(everywhere().drop(columns="time"), village_places(), method="popular")
    day = {"start": "hotel", "time": MONDAY + "10:00", "hours": 6}
    assert "museum" in ids(guide.tour(**day))
    closed = pd.DataFrame({"place_id": ["museum"], "closed": True})
    assert "museum" not in ids(guide.update(places=closed, quiet=True).tour(**day, everything=True))


def test_walks_follow_the_streets(village):
    """The only street from the hotel and the museum to the rest goes 1.1 km north and back."""
    lon = np.append(village_places()["lon"], [7.001, 7.002])
    lat = np.append(np.full(len(KINDS), 45.0), [45.01, 45.01])
    order = np.r_[0, 1, len(KINDS), len(KINDS) + 1, 2 : len(KINDS)]
    metres = np.where(lat[order[1:]] != lat[order[:-1]], 1100.0, 80.0)
    network = Network(lat, lon, link_matrix(order[:-1], order[1:], metres, len(lat)))
    streets = StreetMap(pd.DataFrame(), pd.DataFrame(), pd.DataFrame(), network, [])
    divided = placelore.Guide(replace(village.model, streets=streets))

    tour = divided.tour(start="museum", end="gallery", stops=2, paths=True)
    assert tour["walk_km"][1] == pytest.approx(2.28) and tour["walk_min"][1] == 29
    assert shapely.from_wkt(tour["path"][1]).bounds[3] == pytest.approx(45.01)
    query = {"start": "gallery", "stops": 2, "among": "museum,statue"}
    assert (ids(village.tour(**query))[1], ids(divided.tour(**query))[1]) == ("museum", "statue")


def test_a_guide_keeps_the_streets_of_an_extract(port_extract, port_atlas):
    places = port_atlas.places["place_id"][:12]
    visits = pd.DataFrame({"user_id": np.arange(36) // 12, "place_id": np.tile(places, 3)})
    guide = placelore.fit(visits, port_extract, method="popular", quiet=True)
    paths = guide.tour(start=places.iloc[0], stops=4, paths=True)["path"][1:]
    assert shapely.get_num_points(shapely.from_wkt(paths)).max() > 2


def test_without_streets_a_walk_over_a_river_is_long():
    """The town has a place every 80 m, but for a strip that is 700 m wide."""
    east, north = np.meshgrid(np.r_[:20, 28:48], np.arange(20))
    places = pd.DataFrame({"lon": 7 + east.ravel() / 1000, "lat": 45 + north.ravel() / 1400})
    places["place_id"] = [f"{x}-{y}" for x, y in zip(east.ravel(), north.ravel(), strict=True)]
    visits = pd.DataFrame({"user_id": [1, 2, 3], "place_id": "0-0"})
    guide = placelore.fit(visits, places, method="popular", quiet=True)
    assert guide.tour(start="19-9", end="28-9", stops=2)["walk_km"][1] > 2.5
    assert guide.tour(start="19-9", end="10-9", stops=2)["walk_km"][1] < 1


def test_a_long_tour_with_nowhere_to_eat_leaves_an_hour_free(village):
    tour = village.tour(start="hotel", time=MONDAY + "10:00", hours=7, exclude="bistro,trattoria")
    lunch = pd.Timestamp(MONDAY + "13:15")
    assert not (tour["arrival"].le(lunch) & tour["departure"].ge(lunch)).any()
    assert "the hour from 12:45" in tour.attrs["notes"][0]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"stops": 20}, "needs 19 places besides its ends, and 12 qualify"),
        ({"end": "bar", "stops": 1}, "2 or more"),
        ({"end": (45.1, 7), "hours": 1}, "alone takes about"),
        ({"stops": 8, "hours": 1}, "No tour of 8 stops fits into 60 minutes"),
        ({"end": (7, 45)}, "swapped"),
        ({"end": "45,north"}, "LAT,LON"),
        ({"hours": 25}, "hours"),
        ({"time": "2026-01-05"}, "time of day"),
    ],
)
def test_an_impossible_tour_says_why(village, query, message):
    with pytest.raises(InputError, match=message):
        village.tour(start="hotel", **query)


def test_a_tour_needs_a_known_start_and_coordinates(village):
    with pytest.raises(UnknownIdError, match="no place 'hotle'"):
        village.tour(start="hotle")
    with pytest.raises(UnsupportedError, match="no coordinates"):
        placelore.fit(everywhere(), method="popular", quiet=True).tour(start="hotel")


def test_the_command_gives_the_same_tour(village, tmp_path, cli):
    village.save(tmp_path / "x.guide")
    flags = ["--start", "45.001,7", "--end", "bar", "--hours", 5, "--time", MONDAY + "11:00"]
    status, out, _ = cli("tour", tmp_path / "x.guide", "u1", *flags, "--format", "json")
    tour = village.tour("u1", start=(45.001, 7), end="bar", hours=5, time=MONDAY + "11:00")
    assert status == 0 and [row["place_id"] for row in json.loads(out)] == ids(tour)


def test_the_activities_name_real_kinds():
    kinds = [kind for activity in ACTIVITIES for kind in activity.kinds.split(", ")]
    assert len(set(kinds)) == len(kinds) and not set(kinds) - set(taxonomy.all_kinds())


@pytest.mark.parametrize("size", [{"hours": 4}, {"stops": 6}, {"stops": 5, "hours": 3.5}])
def test_the_search_is_within_three_percent_of_an_integer_programs_best(guide, size):
    planned = plan(guide.model, Who("u17"), Outing("p3", "p3", **size), Filters())
    problem = first_candidates(planned.problem, 12)
    best = best_value(problem)
    assert best - 0.03 * abs(best) <= search.best_route(problem).value <= best + 1e-3


def test_the_search_finds_the_best_of_all_orders_at_a_time_of_day(village):
    outing = Outing("hotel", "hotel", stops=5, hours=5)
    problem = plan(village.model, Who(), outing, Filters(time="2026-01-06 12:00")).problem
    hours = problem.timetable

    def value(stops):
        total = 0
        clock = 0
        meals = []
        for turn, (last, stop) in enumerate(zip([search.START, *stops], stops, strict=False)):
            arrival = clock + problem.walks[last, stop]
            begin = hours.begins[stop, min(arrival, hours.length)]
            total += problem.worth[stop] + problem.steps[last, stop] + hours.timeliness[stop, begin]
            total -= problem.clashes[stop, stops[:turn]].sum()
            total -= search._WAITING_MINUTE * (begin - arrival)
            clock = begin + problem.stays[stop]
            meals.append(hours.meals[stop, begin] > 0)
        is_late = clock + problem.walks[stops[-1], search.END] > hours.length
        return (
            -np.inf if is_late or sum(meals) != 1 else total + problem.steps[stops[-1], search.END]
        )

    best = max(value(list(stops)) for stops in permutations(range(len(problem.worth)), 3))
    assert search.best_route(problem).value == pytest.approx(best, abs=1e-3)
