"""An atlas is the same wherever in its cell a home stands, and its districts still count homes."""

import zipfile

import h3
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore import storage
from placelore.atlas.corpus import locating
from placelore.atlas.inference import with_site
from placelore.atlas.regions.aggregation import Aggregation

QUICK = {"samples": 2000, "dim": 8, "threads": 1, "quiet": True}
SIDE = 0.02  # Of the town, in degrees.
HOME = "Home (private)"


def boxes(count, side):
    """A square of boxes, from the town's south-west corner."""
    number = np.arange(count**2)
    west = 7 + number % count * side
    south = 45 + number // count * side
    edges = {"west": west, "south": south, "east": west + side, "north": south + side}
    return pd.DataFrame({"id": number, **edges})


def scattered(random, count, prefix, kinds):
    return pd.DataFrame(
        {
            "place_id": [f"{prefix}{number}" for number in range(count)],
            "lat": 45 + random.uniform(0, SIDE, count),
            "lon": 7 + random.uniform(0, SIDE, count),
            "name": [f"Spot {number}" for number in range(count)],
            "category": random.choice(kinds, count),
        }
    )


def shops(random):
    return scattered(random, 120, "p", ["Bar", "Cafe", "Museum", "Park"])


def moved_within(homes, resolution, random):
    """The homes at other spots of their H3 cells, with other names, in another order."""

    def elsewhere(lat, lon):
        cell = h3.latlng_to_cell(lat, lon, resolution)
        while True:
            spot = h3.cell_to_latlng(random.choice(h3.cell_to_children(cell, resolution + 3)))
            if h3.cell_to_parent(h3.latlng_to_cell(*spot, 9), resolution) == cell:
                return spot

    lat, lon = zip(*map(elsewhere, homes["lat"], homes["lon"]), strict=True)
    return homes.assign(lat=lat, lon=lon, name="Ours").sample(frac=1, random_state=0)


def stored(atlas, path):
    """The bytes of each part of an atlas's file, less the hashes of whole input tables."""
    atlas.save(path)
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist() if "fingerprints" not in name}


def homes_in(atlas, layer):
    """What a reader of the answers can work out: each region's places, less the public ones."""
    places = atlas.regions.query("layer == @layer").set_index("id")["places"]
    public = atlas.memberships()["region_id"].value_counts()
    return places - public.reindex(places.index, fill_value=0)


def test_nothing_tells_where_in_its_cell_a_home_is_or_which_is_meant(tmp_path):
    random = np.random.default_rng(0)
    public = shops(random)
    homes = scattered(random, 60, "h", [HOME, "Apartment Building"])
    homes.loc[1, ["lat", "lon"]] = homes.loc[0, ["lat", "lon"]]
    homes.loc[40:, "place_id"] = ""
    later = scattered(random, 10, "later", [HOME])
    regions = {"quarters": boxes(2, SIDE / 2), "yards": boxes(12, 0.0006)}

    def made(homes, later, meant, folder):
        ids = [meant, "p0", "p1"] * 4
        users = np.repeat(list("abcd"), 3)
        visits = pd.DataFrame({"user_id": users, "place_id": ids})
        places = pd.concat([homes, public])
        inputs = {"visits": visits, "texts": visits.assign(text="cosy jazz"), "grid": "h3:10"}
        atlas = placelore.embed(regions, places, **inputs, **QUICK)
        grown = atlas.update(regions={"lanes": boxes(8, 0.002)}, places=later, quiet=True)
        model, name = with_site(grown.model, shapely.box(7.004, 45.004, 7.012, 45.006))
        atlas.apply(places, grid="h3:11", output=folder, quiet=True)
        answers = [
            placelore.Atlas(model).vectors().loc[[name]],
            grown.similar(at=(45.01, 7.01), radius_m=200),
            pd.read_parquet(folder),
        ]
        file = folder / "town.atlas"
        return stored(atlas, file), stored(grown, file), [table.to_csv() for table in answers]

    one = made(homes, later, "h0", tmp_path / "one")
    moved = [moved_within(table, 9, random) for table in (homes, later)]
    other = made(*moved, "h1", tmp_path / "other")
    for mine, theirs in zip(one[:2], other[:2], strict=True):
        assert [name for name in mine if mine[name] != theirs[name]] == []
    assert one[2] == other[2]


def test_a_home_that_stands_alone_shows_only_in_its_district(tmp_path):
    random = np.random.default_rng(0)
    public = shops(random)
    county = boxes(1, 1.0)
    farm = pd.DataFrame({"place_id": ["h"], "lat": 45.5, "lon": 7.5, "category": HOME})
    yard = boxes(1, 0.002) + np.array([0, 0.499, 0.499, 0.499, 0.499])
    files = []
    for one in (farm, moved_within(farm, 5, random)):
        places = pd.concat([public, one])
        atlas = placelore.embed({"county": county, "yard": yard}, places, grid="h3:9", **QUICK)
        files.append(stored(atlas, tmp_path / "town.atlas"))
    assert files[0] == files[1]
    assert [homes_in(atlas, layer).sum() for layer in ("county", "yard", "h3")] == [1, 0, 0]
    # A later polygon counts it where it is sure to hold it, and never on a guess.
    middle = atlas.model.corpus.places.query("home").iloc[0]
    guess = shapely.Point(middle["lon"], middle["lat"]).buffer(0.01)
    for polygon, count in ((shapely.box(6.9, 44.9, 8, 46), 1), (guess, 0)):
        model, _ = with_site(atlas.model, polygon)
        assert homes_in(placelore.Atlas(model), "site").sum() == count


@pytest.mark.parametrize("count", [1, 80])
def test_districts_count_their_homes(count):
    random = np.random.default_rng(count)
    homes = scattered(random, count, "h", [HOME])
    places = pd.concat([shops(random), homes])
    atlas = placelore.embed({"quarters": boxes(2, SIDE / 2)}, places, **QUICK)
    assert homes_in(atlas, "quarters").sum() == count

    corpus = atlas.model.corpus
    rows = pd.Index(corpus.places["place_id"]).get_indexer(corpus.stored_ids(homes["place_id"]))
    quarters = corpus.geometries[corpus.region_places[:, rows].argmax(axis=0)]
    degrees = shapely.distance(quarters, shapely.points(homes["lon"], homes["lat"]))
    assert degrees.max() < 0.003
    later = atlas.update(regions={"wards": boxes(3, SIDE / 3)}, quiet=True)
    assert homes_in(later, "wards").sum() == count


def test_a_file_of_format_2_no_longer_answers_with_a_homes_true_cell(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    public = shops(random)
    homes = scattered(random, 60, "h", [HOME])
    model = placelore.embed(places=pd.concat([public, homes]), grid="h3:10", **QUICK).model
    monkeypatch.setattr(storage.archive, "FORMAT_VERSION", 2)

    def opened(homes):
        """The atlas as format 2 had it, with each home in the cell where it stands."""
        corpus = model.corpus
        true = pd.concat([public, homes.assign(place_id=corpus.stored_ids(homes["place_id"]))])
        held = locating.inside(
            true.sort_values("place_id"), corpus.geometries, corpus.regions["layer"]
        )
        corpus = corpus.changed(region_places=held, places=corpus.places.drop(columns="resolution"))
        sums = Aggregation(corpus, model.reference)
        regions = model.embedding.encoder.encode(sums, model.scores)
        embedding = storage.replace(model.embedding, regions=regions)
        placelore.Atlas(storage.replace(model, corpus=corpus, embedding=embedding)).save(file)
        return placelore.load(file)

    file = tmp_path / "old.atlas"
    answers = []
    for table in (homes, moved_within(homes, 9, random)):
        atlas = opened(table)
        tables = (atlas.regions, atlas.vectors(), atlas.profile(), atlas.search("home"))
        answers.append([one.to_csv() for one in tables])
    assert answers[0] == answers[1]
    assert homes_in(atlas, "h3").sum() > 40
