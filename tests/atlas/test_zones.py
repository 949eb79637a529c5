import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.atlas.corpus import partners

SIDE = 0.01


def squares(**boxes):
    """Boxes by west, south, east and north, in squares of about a kilometre on the equator."""
    shapes = [shapely.box(*SIDE * np.array(box)) for box in boxes.values()]
    return geopandas.GeoDataFrame({"id": list(boxes)}, geometry=shapes, crs=4326)


FINE = squares(a=(0, 0, 1, 1), b=(1, 0, 2, 1), c=(2, 0, 3, 1), d=(3, 0, 4, 1))
COARSE = squares(west=(0, 0, 1.5, 1), east=(1.5, 0, 4, 1), sea=(0, 5, 1, 6))
NUMBERS = pd.DataFrame(
    {"id": list("abcd"), "population": [100, 200, 400, None], "income": [30, 60, 90, None]}
)
TRIPS = pd.DataFrame(
    {"origin": list("aabcd"), "destination": list("cdaad"), "count": [40, 10, 6, 20, 8]}
)


def embed(regions=None, **inputs):
    return placelore.embed(regions or {"fine": FINE, "coarse": COARSE}, quiet=True, **inputs)


@pytest.fixture(scope="module")
def small():
    return embed(attributes=NUMBERS, trips=TRIPS)


def named(atlas, **options):
    return atlas.vectors(space="named", **options)


def test_an_inferred_polygon_gets_its_share_and_a_copy_the_same_features(small):
    more = small.infer({"new": squares(part=(2, 0, 2.25, 1), copy=(0, 0, 1.5, 1))}, quiet=True)
    np.testing.assert_allclose(
        named(more).loc["new/part", ["population", "income", "trips out"]], [100, 90, 5], 1e-5
    )
    np.testing.assert_allclose(
        more.vectors().loc["new/copy"], small.vectors().loc["coarse/west"], atol=1e-4
    )
    assert more.vectors().iloc[:-2].equals(small.vectors())


def test_a_grid_keeps_the_totals():
    table = named(embed({"fine": FINE}, attributes=NUMBERS, trips=TRIPS, grid="h3:9"), layer="h3")
    assert table["trips out"].sum() == pytest.approx(84, rel=0.01)
    assert table["income"].dropna().between(29.999, 90.001).all()


def test_trips_by_position_and_by_place_count_as_trips_by_id(small):
    middles = dict(zip("abcd", SIDE * (np.arange(4) + 0.5), strict=True))
    rides = TRIPS.loc[TRIPS.index.repeat(TRIPS["count"])]
    points = {f"{end}_lon": rides[end].map(middles) for end in ("origin", "destination")}
    by_position = embed(
        trips=pd.DataFrame(points).assign(origin_lat=SIDE / 2, destination_lat=SIDE / 2)
    )
    docks = pd.DataFrame(
        {"id": ["dock " + id for id in middles], "lat": SIDE / 2, "lon": middles.values()}
    )
    by_place = embed(
        places=docks.assign(name="Dock"), trips="dock " + rides[["origin", "destination"]]
    )
    columns = ["trips out", "trips in", "trip km"]
    assert named(small).loc["fine/a", columns[:2]].tolist() == [50, 26]
    for atlas in (by_position, by_place):
        pd.testing.assert_frame_equal(named(atlas)[columns], named(small)[columns])


def test_main_trips_are_to_regions_of_the_same_layer(small):
    corpus = small.model.corpus
    table = partners.main_trips(
        corpus, np.flatnonzero(corpus.regions["id"].isin(["fine/a", "coarse/west"])), k=1
    )
    ids = corpus.regions["id"].to_numpy()
    found = {ids[row]: (ids[other], *counts) for row, other, *counts in table.to_numpy()}
    assert found == {"fine/a": ("fine/c", 40, 20), "coarse/west": ("coarse/east", 50, 23)}


@pytest.mark.parametrize("seed", range(3))
def test_no_stored_count_of_trips_or_gain_in_one_is_below_three(seed):
    random = np.random.default_rng(seed)

    def rides(count):
        ends = {
            end: random.choice(list("abcd"), count, p=[0.5, 0.3, 0.15, 0.05])
            for end in ("origin", "destination")
        }
        return pd.DataFrame(ends).assign(
            time=pd.Timestamp("2026-01-05") + pd.to_timedelta(random.integers(0, 30, count), "h")
        )

    first = embed({"fine": FINE}, trips=pd.concat([rides(60), TRIPS]))
    before, after = (
        one.model.corpus.zones.trips for one in (first, first.update(trips=rides(25), quiet=True))
    )
    for part in ("flows", "starts", "ends"):
        old, new = getattr(before, part).toarray(), getattr(after, part).toarray()
        assert min(old[old > 0].min(), (new - old)[new > old].min(initial=3)) >= 3
    assert named(first)["trips out"].sum() >= 144 - 2 * 4


def test_update_replaces_attributes_and_adds_trips_once(small):
    numbers = pd.DataFrame({"id": ["a"], "income": [35], "jobs": [7]})
    later = small.update(attributes=numbers, trips=[TRIPS, TRIPS[:1]], quiet=True)
    assert named(later).loc["fine/a", ["population", "income", "jobs", "trips out"]].tolist() == [
        100,
        35,
        7,
        90,
    ]
    assert later.changes()["id"][0] in ("fine/a", "fine/c", "coarse/west")


def test_a_period_has_its_share_of_the_trips():
    timed = pd.concat(
        [
            TRIPS.assign(time="2026-01-05 08:30", count=300),
            TRIPS.assign(time="2026-01-05 23:30", count=100),
        ]
    )
    atlas = embed(trips=timed, periods="day-night")
    assert named(atlas, period="night")["trips out"]["fine/a"] == pytest.approx(200, abs=1)
    assert not np.allclose(atlas.vectors(period="night"), atlas.vectors(period="7-9"))


@pytest.mark.parametrize("view", ["partners", "rhythm", "balance", "volume"])
def test_trips_shape_likeness(view):
    """Regions that differ in one thing about their trips, which alternates along the street."""
    row = squares(
        **{f"r{n}": (n, 0, n + 1, 1) for n in range(8)}, hub0=(3, 30, 4, 31), hub1=(3, -30, 4, -29)
    )
    odd = np.arange(8) % 2
    hubs = [f"hub{side}" for side in odd * (view == "partners")]
    time = np.where(odd * (view == "rhythm"), "2026-01-05 23:00", "2026-01-05 08:00")
    more = 1 + 4 * odd * (view == "volume")
    out = 100 + 80 * (2 * odd - 1) * (view == "balance")
    there = pd.DataFrame(
        {"origin": row["id"][:8], "destination": hubs, "count": out * more, "time": time}
    )
    back = there.assign(origin=hubs, destination=row["id"][:8], count=(200 - out) * more)
    atlas = embed(
        {"row": row[row["id"].isin([*there["origin"], *hubs])]}, trips=pd.concat([there, back])
    )
    assert set(atlas.similar("r3", 3)["id"]) == {"row/r1", "row/r5", "row/r7"}


def test_trips_alone_lay_their_own_grid():
    random = np.random.default_rng(0)
    docks = 45 + random.random((30, 2)) / 30
    rides = pd.DataFrame(
        np.hstack([docks[random.integers(0, 30, 900)] for _ in range(2)]),
        columns=["start_lat", "start_lng", "end_lat", "end_lng"],
    )
    rides.loc[0, ["end_lat", "end_lng"]] = 45.3
    atlas = placelore.embed(trips=rides, grid="h3:8", quiet=True)
    assert atlas.regions["lat"].max() < 45.1
    assert named(atlas)["trips out"].sum() > 850


@pytest.mark.parametrize(
    "ask",
    [
        lambda a: a.search("bar"),
        lambda a: a.profile(),
        lambda a: a.vectors("word"),
        lambda a: a.compare("a", "b"),
    ],
)
def test_a_query_that_needs_words_says_so(small, ask):
    with pytest.raises(placelore.UnsupportedError, match="without"):
        ask(small)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"attributes": NUMBERS.assign(id=list("wxyz"))}, "No attribute is of a known region"),
        (
            {"trips": TRIPS.assign(origin="x", destination="y")},
            "No trip starts or ends in a region",
        ),
        ({"trips": TRIPS.assign(count=1)[2:]}, "three"),
        ({"trips": TRIPS, "method": "tne"}, "Only the default method"),
    ],
)
def test_unusable_input_is_named(inputs, message):
    with pytest.raises(placelore.InputError, match=message):
        embed(**inputs)
