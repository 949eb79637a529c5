import pytest

import placelore


@pytest.fixture(scope="module")
def helsinki(shared_data):
    return placelore.embed(places=shared_data / "osm" / "Helsinki.osm.pbf", quiet=True)


@pytest.mark.parametrize(
    ("query", "category"),
    [("railway station", "station"), ("museum", "museum"), ("university", "university")],
)
def test_an_extract_alone_is_a_whole_job(helsinki, query, category):
    held = helsinki.memberships().merge(helsinki.places)
    assert set(helsinki.search(query, 3)["id"]) & set(
        held["region_id"][held["category"].str.contains(category)]
    )


def test_new_york_has_its_landmarks_in_the_right_precincts(shared_data):
    nyc = shared_data / "nyc"
    atlas = placelore.embed(
        nyc / "regions/police_precincts.geojson",
        nyc / "places.csv",
        nyc / "posts.parquet",
        quiet=True,
    )
    landmarks = {
        "empire state building": "14",
        "barclays center": "78",
        "yankee stadium": "44",
        "greenpoint": "94",
    }
    assert {name: atlas.search(name, 1)["id"][0].split("/")[1] for name in landmarks} == landmarks
