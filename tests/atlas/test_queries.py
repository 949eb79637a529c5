import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.demo.plan import DISTRICTS, slug

NIGHTLIFE = {"districts/old-docks", "districts/lantern-quarter"}


def test_every_district_has_its_planted_character_first(atlas):
    first = atlas.profile(layer="districts").query("rank == 1")
    assert dict(zip(first["id"], first["category"], strict=True)) == {
        f"districts/{slug(name)}": character for name, character in DISTRICTS.items()
    }
    assert list(first.columns[:4]) == ["id", "rank", "category", "score"]
    assert (first["words"] != "").all()
    assert (
        (first["places"] != "") == (first["category"] != "Residence")
    ).all()  # Homes go unnamed.


def test_elsewhere_leaves_out_all_that_overlaps_or_touches(atlas):
    shapes = dict(zip(atlas.regions["id"], atlas.model.view().corpus.geometries, strict=True))
    found = atlas.similar("old-docks", 500, elsewhere=True)
    apart = {
        name
        for name, shape in shapes.items()
        if shape.distance(shapes["districts/old-docks"]) > 0.001
    }
    assert apart <= set(found["id"])
    assert not any(shapes[name].intersects(shapes["districts/old-docks"]) for name in found["id"])
    assert list(found.columns[:4]) == ["rank", "id", "score", "name"]
    assert "Lantern Quarter" in found["name"][0]
    assert {"jazz", "cocktails", "beer", "dancing", "bar"} & set(found["words"][0].split(", "))


def test_compare_is_first_minus_second(atlas):
    scores = atlas.profile("old-docks", "ledger-row").pivot(
        index="category", columns="id", values="score"
    )
    table = atlas.compare("old-docks", "ledger-row")
    expected = scores["districts/old-docks"] - scores["districts/ledger-row"]
    np.testing.assert_allclose(table["difference"], expected[table["category"]], atol=1e-5)
    assert table["difference"].abs().is_monotonic_decreasing
    assert {"Nightlife", "Professional"} <= set(table["category"][:3])


def test_search_finds_regions_places_and_words(atlas):
    assert set(atlas.search("live jazz", 2, layer="districts")["id"]) == NIGHTLIFE
    assert set(atlas.search("bakeries", 5, kind="place")["category"]) == {"Bakery"}
    assert {"jazz", "solo", "live"} & set(atlas.search("saxophone", 5, kind="word")["id"])
    assert "zzyzx" in atlas.search("jazz zzyzx").attrs["notes"][0]


def test_a_place_of_that_very_name_comes_first(town):
    named = town.places[:2].assign(
        place_id=["museum", "bikes"], name=["Kiasma", "Kiasma bikes"], category=["Museum", ""]
    )
    atlas = placelore.embed(places=pd.concat([town.places, named]), quiet=True)
    assert atlas.search("kiasma", 2, kind="place")["id"].tolist() == ["museum", "bikes"]


def test_similar_crosses_kinds(atlas):
    bar = atlas.places.query("category == 'Pub'")["place_id"].iloc[0]
    assert set(atlas.similar(bar, 3)["category"]) == {"Pub"}
    assert set(atlas.similar("jazz", 2, kind="region", layer="districts")["id"]) == NIGHTLIFE


def test_own_categories(atlas, tmp_path):
    (tmp_path / "own.csv").write_text(
        'category,words\nMusic,"live jazz, saxophone"\nStudy,thesis exam\nNone,zzyzx\n'
    )
    table = atlas.profile("old-docks", "scholars-hill", categories=tmp_path / "own.csv")
    assert table.query("rank == 1")["category"].tolist() == ["Music", "Study"]
    assert "'None'" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda atlas: atlas.search("zzyzx"), "No word of 'zzyzx' is known"),
        (lambda atlas: atlas.profile("districts/old-dock"), "Did you mean 'districts/old-docks'"),
        (lambda atlas: atlas.similar("old-docks", layer="block"), "Did you mean 'blocks'"),
        (lambda atlas: atlas.similar("old-docks", 0), "k must be"),
        (lambda atlas: atlas.profile("old-docks", period="teatime"), "not a period"),
        (lambda atlas: atlas.similar(at=(7.0, 45.0)), "no places or texts"),
    ],
)
def test_a_wrong_query_is_named(atlas, ask, message):
    with pytest.raises(placelore.InputError, match=message):
        ask(atlas)


def test_an_empty_region_gets_no_profile_and_a_thin_one_is_marked(embed, town):
    spot = town.places.iloc[0]
    more = [
        shapely.box(7.05, 45, 7.06, 45.01),
        shapely.Point(spot["lon"], spot["lat"]).buffer(1e-4),
    ]
    regions = pd.concat(
        [town.districts, pd.DataFrame({"id": ["empty", "thin"], "name": "", "geometry": more})]
    )
    atlas = embed(regions={"all": geopandas.GeoDataFrame(regions, crs=4326)})
    assert atlas.profile("empty").empty
    assert "no places or texts" in atlas.profile("empty").attrs["notes"][0]
    assert "all/empty" not in atlas.similar("old-docks", 99)["id"].tolist()
    assert not atlas.similar("old-docks", 99)["thin"].any()
    assert "--thin" in atlas.similar("old-docks", 99).attrs["notes"][0]
    assert atlas.similar("old-docks", 99, thin=True).query("thin")["id"].tolist() == ["all/thin"]
    assert atlas.similar("thin")["thin"].all()


@pytest.mark.parametrize("missing", ["places", "texts"])
def test_places_alone_or_texts_alone_are_enough(embed, missing):
    assert embed(**{missing: None}).profile("old-docks")["category"][0] == "Nightlife"


def test_a_post_repeated_does_not_drown_the_rest(embed, town):
    spot = town.places[
        shapely.contains_xy(town.districts["geometry"][0], town.places["lon"], town.places["lat"])
    ]
    spam = spot[["lat", "lon"]][:1].assign(text="Office meeting deadline", time="2025-02-01 10:00")
    atlas = embed(places=None, texts=pd.concat([town.posts, spam.sample(20_000, replace=True)]))
    assert atlas.profile("old-docks")["category"][0] == "Nightlife"


def test_texts_attach_by_place_id(embed, town):
    pubs = town.places.query("category == 'Pub'")["place_id"][:3]
    reviews = {
        "place_id": pubs.repeat(3),
        "text": ["kombucha here", "good kombucha", "try kombucha"] * 3,
    }
    atlas = embed(texts=pd.DataFrame(reviews))
    assert set(atlas.search("kombucha", 3, kind="place")["id"]) == set(pubs)


def test_periods_tilt_the_profile(atlas):
    for period, other in (("night", "day"), ("21-3", "9-15")):
        change = atlas.compare("old-docks", period=period, other_period=other).set_index(
            "category"
        )["difference"]
        assert change["Nightlife"] > 0 > change["Professional"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".geojson", ".gpkg", ".txt"])
def test_exports_hold_the_vectors(atlas, tmp_path, suffix):
    path = tmp_path / f"vectors{suffix}"
    atlas.export(path)
    if suffix == ".txt":
        table = pd.read_csv(path, sep=" ", skiprows=1, header=None, index_col=0)
    else:
        table = {".csv": pd.read_csv, ".parquet": pd.read_parquet}.get(suffix, geopandas.read_file)(
            path
        )
        table = table.set_index("id").drop(columns="geometry", errors="ignore")
    expected = atlas.vectors(space="shared" if suffix == ".txt" else "features")
    assert table.index.tolist() == expected.index.tolist()
    columns = table if suffix == ".txt" else table[expected.columns]
    np.testing.assert_allclose(columns.to_numpy(float), expected, atol=1e-5)


def test_clusters_are_the_planted_characters(atlas):
    table = atlas.clusters(layer="districts")
    assert (
        table.assign(kind=table["name"].map(DISTRICTS))
        .groupby("cluster")["kind"]
        .nunique()
        .tolist()
        == [1] * 6
    )


def test_info_accounts_for_the_inputs(atlas, town):
    facts = atlas.info().groupby("property")["value"].agg(" ".join)
    assert (facts["places"], facts["time zone"]) == (str(len(town.places)), "Europe/Rome")
    assert "posts.csv: 12,000 read" in facts["input"]
