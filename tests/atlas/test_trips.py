import re
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import placelore
from placelore import InputError
from placelore.atlas.corpus.corpus import CorpusSettings, empty_corpus
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import Inputs
from placelore.atlas.corpus.partners import main_trips
from placelore.atlas.corpus.trip_slots import ANY_TIME, NOBODY, Tally, in_slots, summed
from placelore.atlas.corpus.trips import busy_points
from placelore.atlas.corpus.zones import PARTS
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.inputs.tables.trip_checks import ENDS

SIDE = 0.005
RELEASED = Path(__file__).parents[1] / "fixtures" / "format-2" / "trips.atlas"


def boxes(across=4, ids=None):
    """A square of boxes, numbered from the south-west."""
    row, column = np.divmod(np.arange(across**2), across)
    table = pd.DataFrame({"west": 7 + column * SIDE, "south": 45 + row * SIDE})
    table["id"] = ids or [f"b{number}" for number in table.index]
    return table.assign(east=table["west"] + SIDE, north=table["south"] + SIDE)


def embed(trips, regions=None, **inputs):
    regions = {"blocks": boxes()} if regions is None else regions
    return placelore.embed(regions, trips=trips, threads=1, quiet=True, **inputs)


def ring(count=5, time="2026-01-05 08:30"):
    """Flows from each box to the next."""
    ids = boxes()["id"]
    return pd.DataFrame(
        {"origin": ids, "destination": np.roll(ids, -1), "count": count, "time": time}
    )


def trips_out(atlas):
    return atlas.vectors(space="named")["trips out"]


@pytest.mark.parametrize("released", [False, True])
def test_a_saved_atlas_of_trips_alone_answers_and_grows(released, tmp_path):
    if released:
        atlas = placelore.load(RELEASED)
    else:
        embed(ring()).save(tmp_path / "trips.atlas")
        atlas = placelore.load(tmp_path / "trips.atlas")
    assert trips_out(atlas).tolist() == [5] * 16
    assert len(atlas.similar("b5", 3, by="trips")) == 3
    assert len(atlas.clusters()) == 16
    atlas.map(tmp_path / "map.html")
    later = atlas.update(trips=ring(4, "2026-01-06 18:00"), threads=1, quiet=True)
    assert trips_out(later).tolist() == [9] * 16


def account(atlas):
    return describe(atlas.model.inputs)


def stored(atlas):
    return atlas.model.corpus.zones.trips


def rides(count, seed=0, ids=None, hours=24):
    """Single trips among the boxes, at any second of some hours."""
    random = np.random.default_rng(seed)
    ids = boxes()["id"] if ids is None else ids
    seconds = pd.to_timedelta(random.integers(0, hours * 3600, count), "s")
    table = pd.DataFrame({end: random.choice(ids, count) for end in ENDS})
    return table.assign(time=pd.Timestamp("2026-01-05") + seconds)


def spots(ids, category="Bike dock"):
    """Places in the middles of the boxes, from the last box backwards."""
    holders = boxes().iloc[15 - np.arange(len(ids)) % 16]
    table = pd.DataFrame({"lat": holders["south"] + SIDE / 2, "lon": holders["west"] + SIDE / 2})
    return table.assign(place_id=ids, name="Dock", category=category)


def numbers(last):
    return [str(number) for number in range(1, last + 1)]


def counted(trips, places=None, regions=None, **reading):
    """The trips out of each region that has any, by its id. It builds only the corpus."""
    regions = regions or {"zones": boxes(ids=numbers(16))}
    inputs = Inputs(regions, places, trips=trips)
    corpus = ingest(empty_corpus(CorpusSettings(), []), inputs, ReadOptions(**reading))
    out = corpus.zones.trips.flows.sum(axis=1)[:-1]
    return {name: total for name, total in zip(corpus.zones.table["id"], out, strict=True) if total}


def hires(origin="origin", destination="destination"):
    return pd.DataFrame({origin: "1", destination: numbers(16) * 3})


@pytest.mark.parametrize(
    ("trips", "columns", "region"),
    [
        (hires("start_station_id", "end_station_id"), {}, "zones/16"),
        (hires("from_place_id", "to_place_id"), {}, "zones/16"),
        (hires("Departure station id", "Return station id"), {}, "zones/16"),
        (hires("from_stop_id", "to_stop_id"), {}, "zones/16"),
        (hires("PULocationID", "DOLocationID"), {}, "zones/1"),
        (hires("origin_zone", "destination_zone"), {}, "zones/1"),
        (hires("home_zone", "work_zone"), {}, "zones/1"),
        ("zones/" + hires(), {}, "zones/1"),
        (hires("a", "b"), {"trips.origin_place": "a", "trips.destination_place": "b"}, "zones/16"),
        (
            hires("start_station_id", "end_station_id"),
            {"trips.origin_region": "start_station_id", "trips.destination_region": "2"},
            "zones/1",
        ),
    ],
)
def test_the_header_or_the_user_says_whose_the_ids_are(trips, columns, region):
    assert counted(trips, spots(numbers(16)), columns=columns) == {region: 48}


@pytest.mark.parametrize(
    "places", [numbers(16), numbers(600), ["264"]], ids=["all", "more", "only the stray"]
)
def test_ids_that_fit_regions_and_places_are_asked_about(places):
    stray = pd.DataFrame({"origin": ["264"], "destination": ["1"]})
    with pytest.raises(InputError, match=r"origin_region=origin .*destination_place=destination"):
        counted(pd.concat([hires(), stray]), spots(places))


def test_a_reading_that_fits_far_more_ids_needs_no_flag():
    trips = pd.DataFrame({"origin": "1", "destination": numbers(48)})
    assert counted(trips, spots(numbers(48))) == {"zones/16": 48}
    assert counted(hires(), spots(numbers(3))) == {"zones/1": 48}


def test_ids_are_decided_for_all_files_together():
    few = pd.DataFrame({"origin": ["1"] * 5, "destination": "2"})
    many = pd.DataFrame({"origin": "1", "destination": numbers(48)})
    assert counted([few, many], spots(numbers(48))) == {"zones/16": 53}


def test_station_numbers_are_not_taken_for_districts():
    trips = hires("from_station_id", "to_station_id")
    with pytest.raises(InputError, match="as --places"):
        counted(trips)
    assert counted(trips, regions={"stations": boxes(ids=numbers(16))}) == {"stations/1": 48}


def test_numbers_that_mostly_fit_no_region_are_asked_about():
    trips = pd.DataFrame({"origin": "1", "destination": numbers(60)})
    with pytest.raises(InputError, match=r"only 16 .* --places.*origin_region=origin"):
        counted(trips)
    columns = {f"trips.{end}_region": end for end in ENDS}
    assert counted(trips, columns=columns) == {"zones/1": 60}
    assert counted(trips[:32]) == {"zones/1": 32}


def test_a_column_of_stations_names_says_whose_the_ids_are():
    trips = hires("start_id", "end_id").assign(start_station_name="A", end_station_name="B")
    with pytest.raises(InputError, match="as --places"):
        counted(trips)
    assert counted(trips, spots(numbers(16))) == {"zones/16": 48}


def test_a_stray_id_does_not_choose_the_layer():
    layers = {"zones": boxes(ids=numbers(16)), "blocks": boxes(7, numbers(49))}
    stray = pd.DataFrame({"origin": ["40"], "destination": ["1"]})
    with pytest.raises(InputError, match="several layers"):
        counted(pd.concat([hires(), stray]), regions=layers)
    trips = pd.DataFrame({"origin": "1", "destination": numbers(49)})
    assert counted(trips, regions=layers) == {"blocks/1": 49}


def test_trips_from_homes_count_and_a_household_is_one_person():
    homes = spots([f"h{number}" for number in range(48)], "Home (private)")
    places = pd.concat([homes, spots(["work"])])
    trips = pd.DataFrame({"origin": homes["place_id"].tolist() * 2, "destination": "work"})
    assert sum(counted(trips, places).values()) == 96
    three_homes = trips[trips["origin"].isin(["h1", "h17", "h33"])]
    one_home = pd.DataFrame({"origin": ["h2"] * 9, "destination": "work"})
    assert sum(counted(pd.concat([three_homes, one_home]), places).values()) == 6


def flows(**columns):
    """Each pair of three zones once."""
    pairs = pd.MultiIndex.from_product([numbers(3)] * 2, names=ENDS)
    return pairs.to_frame(index=False).assign(**columns)


@pytest.mark.parametrize(
    "trips",
    [
        flows(people=5),
        pd.concat(flows(people=5, time=f"2026-01-05 {hour}:00") for hour in (8, 9)),
        pd.concat(flows(people=5, date="2026-01-05", hour=hour) for hour in (8, 9)),
        pd.concat(flows(people=5, mode=mode) for mode in ("bus", "foot")),
        pd.concat(flows(people=5, periodo=period) for period in range(48)),
        pd.concat(flows(people=5, Tag=f"Tag {day}") for day in [*range(60), 0]),
    ],
    ids=["pair", "time", "hour", "mode", "numbered periods", "many days and a repeat"],
)
def test_a_column_that_may_be_the_flow_is_asked_about(trips):
    with pytest.raises(InputError, match=r"trips\.count=people"):
        counted(trips)
    assert sum(counted(trips, columns={"trips.count": "people"}).values()) == 5 * len(trips)
    assert sum(counted(trips, columns={"trips.count": ""}).values()) == len(trips)


@pytest.mark.parametrize("header", ["weekday_volume", "vehicles_per_day", "year_2019"])
def test_a_word_for_a_time_does_not_hide_a_flow(header):
    with pytest.raises(InputError, match=f"trips.count={header}"):
        counted(flows(**{header: 5}))


@pytest.mark.parametrize(
    "trips",
    [
        flows(passengers=2, time="2026-01-05 08:03:17"),
        pd.concat([flows(passengers=2)] * 2),
        flows(row_id=range(9), distance_km=1.5, day_of_week=3),
        flows(trip_id=range(9), tolls=1.5, time="2026-01-05 08:15"),
    ],
    ids=["exact times", "repeated pairs", "other numbers", "ids of trips"],
)
def test_single_trips_need_no_flag(trips):
    assert sum(counted(trips).values()) == len(trips)


@pytest.mark.parametrize("label", ["Total", "Yhteensä"])
def test_rows_of_totals_are_left_out(label):
    table = flows(count=range(10, 19)).pivot_table(
        "count", "origin", "destination", "sum", margins=True, margins_name=label
    )
    both = table.stack().rename("count").reset_index()
    for trips in (both, both[both["origin"] != label]):
        assert counted(trips) == {"zones/1": 33, "zones/2": 42, "zones/3": 51}


def test_a_hub_outside_is_no_total():
    there = pd.DataFrame({"origin": numbers(3), "destination": "airport", "count": 10})
    back = there.assign(origin="airport", destination=numbers(3))
    assert sum(counted(pd.concat([there, back])).values()) == 30


@pytest.mark.parametrize("modes", [("Bus", "Foot", "Total"), ("M", "W", "Yhteensä"), (1, 2, 0)])
def test_totals_beside_their_breakdown_are_refused(modes):
    def by_mode(counts):
        return pd.concat(flows(mode=mode, count=n) for mode, n in zip(modes, counts, strict=True))

    with pytest.raises(InputError, match=f"'mode': '{modes[-1]}' sums up"):
        counted(by_mode([5, 4, 9]))
    if "Total" not in modes:
        assert sum(counted(by_mode([5, 4, np.arange(5, 14)])).values()) == 162


def test_each_city_has_its_own_clock():
    zones = pd.DataFrame({"id": ["h1", "h2", "n1", "n2"], "lat": [60.17, 60.19, 40.72, 40.75]})
    zones = zones.assign(lon=[24.94, 24.94, -74, -74], radius_m=500)
    trips = pd.DataFrame({"origin": ["h1", "n1"], "destination": ["h2", "n2"], "count": 5})
    trips["time"] = ["2025-01-07T06:00:00Z", "2025-01-07T08:00:00-05:00"]
    tuesday_at_eight = 32
    assert stored(embed(trips, {"zones": zones})).starts.indices.tolist() == [tuesday_at_eight] * 2


def lost(atlas):
    """The trips that the account says are not kept where they start, and where they end."""
    told = re.findall(r"(\d+) trips are not kept where they start, and (\d+)", account(atlas))
    return np.array(told, int).reshape(-1, 2).sum(axis=0)


def test_the_account_has_every_trip_that_small_updates_lose():
    days = [rides(40, seed) for seed in range(3)]
    atlas = embed(days[0])
    for day in days[1:]:
        atlas = atlas.update(trips=day, threads=1, quiet=True)
    kept = atlas.vectors(space="named")[["trips out", "trips in"]].sum()
    assert lost(atlas).all()
    np.testing.assert_allclose(kept + lost(atlas), 120)


@pytest.mark.parametrize("by_position", [False, True])
def test_trips_given_again_count_for_the_regions_that_have_come(by_position):
    trips = rides(2000)
    truth = trips["origin"].value_counts().rename("blocks/{}".format)
    if by_position:
        corners = boxes().set_index("id") + SIDE / 2
        for end in ENDS:
            trips[[f"{end}_lat", f"{end}_lon"]] = corners.loc[
                trips.pop(end), ["south", "west"]
            ].values
    atlas = embed(trips, {"blocks": boxes()[:8]})
    for more in (boxes()[8:12], boxes()[12:]):
        atlas = atlas.update({"blocks": more}, trips=trips[::-1], threads=1, quiet=True)
    missing = truth - trips_out(atlas)
    assert missing.between(0, 4).all()
    assert missing.sum() == lost(atlas)[0]


def test_census_blocks_given_again_after_their_tracts_count_once():
    tracts = boxes(2, [f"3606100010{number}" for number in range(4)])
    county = tracts[:1].assign(id="36061", east=7 + 2 * SIDE, north=45 + 2 * SIDE)
    trips = pd.DataFrame({"origin": tracts["id"] + "1001", "destination": "360610001001002"})
    trips = trips.assign(count=5)
    atlas = embed(trips, {"counties": county})
    later = atlas.update({"tracts": tracts}, trips=trips, threads=1, quiet=True)
    assert stored(later).flows.sum() == 20


def test_trips_that_were_all_too_rare_count_when_they_come_with_more():
    few = ring(1)[:4]
    atlas = embed(ring()).update(trips=few, threads=1, quiet=True)
    assert lost(atlas).tolist() == [4, 4]
    later = atlas.update(trips=[few, ring(2)[:4]], threads=1, quiet=True)
    assert trips_out(later).sum() == 80 + 12


@pytest.mark.parametrize("header", ["user_id", "Card Number", "household_id"])
def test_one_users_trips_are_one_person(header):
    crowd = pd.DataFrame({"origin": "1", "destination": "2", header: list("abca")})
    alone = pd.DataFrame({"origin": "3", "destination": "4", header: ["d"] * 9})
    assert counted([crowd, alone]) == {"zones/1": 4}


@pytest.mark.parametrize("user", ["one", ""])
def test_no_grid_is_laid_over_one_persons_trips(user):
    def round_trips(lat, users):
        table = pd.DataFrame({"user_id": users, "origin_lat": lat, "origin_lon": 7.0})
        return table.assign(destination_lat=lat, destination_lon=7.0)

    alone = round_trips(45.1, [user] * (9 if user else 2))
    points = busy_points([round_trips(45.0, list("abc")), alone], ReadOptions())
    assert points.to_numpy().tolist() == [[45, 7]]


def people_in(trips):
    named = trips[trips["person"] != NOBODY]
    return named["person"].nunique() + len(trips) - len(named)


@pytest.mark.parametrize("seed", range(9))
def test_what_is_stored_is_a_sum_of_whole_slots_of_three_people(seed):
    random = np.random.default_rng(seed)
    size = random.choice([20, 100, 400])
    elsewhere = 8
    regions = {end: random.geometric(0.3, size).clip(max=elsewhere + 1) - 1 for end in ENDS}
    hours = random.choice([ANY_TIME, 3, 8, 8, 8, 9, 17, 130], size)
    people = random.geometric(0.2, size) * (random.random(size) < seed % 3 / 2)
    trips = pd.DataFrame(regions).assign(hour=hours, person=people.astype(np.uint64), count=1.0)

    slots = in_slots(trips.assign(trip=trips.index), elsewhere)
    whole = slots["trip"].map(slots["trip"].value_counts()) == 2
    for _, slot in slots.groupby([*ENDS, "span", whole]):
        assert people_in(slot) >= 3
    for end in ENDS:
        halves = slots[slots[end] != elsewhere]
        assert halves["trip"].is_unique
        assert (halves[end].to_numpy() == trips[end][halves["trip"]]).all()
    timed = slots[slots["span"] != ANY_TIME]
    assert ((timed["span"] == timed["hour"]) | (timed["span"] == 168 + PARTS[timed["hour"]])).all()
    # A region loses the starts of two people at most, and a common pair loses nothing.
    gone = trips.drop(slots["trip"][slots["origin"] != elsewhere])
    for origin, starts in gone.groupby("origin"):
        assert origin == elsewhere or people_in(starts) < 3
    for pair, own in trips.groupby(list(ENDS)):
        if elsewhere not in pair and people_in(own) >= 3:
            assert summed(slots, elsewhere).flows[pair] == len(own)

    # Streaming in any order gives the same.
    tally = Tally([*ENDS, "hour"])
    for rows in np.array_split(random.permutation(size), 5):
        tally.add(trips.take(rows))
    streamed = summed(in_slots(tally.table(), elsewhere), elsewhere)
    for part in ("flows", "starts", "ends"):
        assert (getattr(streamed, part) != getattr(summed(slots, elsewhere), part)).nnz == 0


def test_trips_by_hour_less_trips_by_partner_show_no_single_trip():
    trips = pd.DataFrame(
        [("b0", "b1", 5, 8), ("b0", "b1", 1, 3), ("b0", "b2", 4, 3), ("b0", "b9", 1, 3)],
        columns=[*ENDS, "count", "hour"],
    )
    trips["time"] = pd.Timestamp("2026-01-05 00:10") + pd.to_timedelta(trips.pop("hour"), "h")
    kept = stored(embed(trips))
    assert sorted(kept.flows.data) == [4, 6]
    assert kept.starts.data.tolist() == kept.ends.data.tolist() == [4]


def test_main_trips_take_memory_in_proportion_to_the_regions():
    size = 5000
    regions = pd.DataFrame({"id": range(size), "layer": "zones", "area_km2": 1.0})
    pairs = sparse.csr_array(5 * sparse.eye_array(size + 1, k=1))
    shares = sparse.eye_array(size, format="csr")
    zones = SimpleNamespace(table=regions, trips=SimpleNamespace(flows=pairs), shares=shares)
    tracemalloc.start()
    table = main_trips(SimpleNamespace(regions=regions, zones=zones), np.arange(size))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert table[table["row"] == 1].to_numpy().tolist() == [[1, 0, 0, 5], [1, 2, 5, 0]]
    assert peak < 2000 * size


def test_quiet_times_keep_their_share_though_their_slots_have_no_time():
    trips = rides(3000, hours=168)
    atlas = embed(trips)
    weekend = atlas.vectors(space="named", period="weekend")["trips out"].sum()
    assert weekend == pytest.approx((trips["time"] >= "2026-01-10").sum(), rel=0.03)
    assert stored(atlas).withheld.any()
    assert not (stored(atlas).withheld % 10).any()
