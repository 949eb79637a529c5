"""Grids, new regions, updates, several cities, extra edges and pretrained words."""

import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.atlas.corpus import homes


def in_district(town, table, name):
    shape = town.districts.set_index("id")["geometry"][name]
    return shapely.contains_xy(shape, table["lon"], table["lat"])


def test_without_regions_a_grid_is_laid_and_named(embed):
    atlas = embed(regions=None, texts=None)
    assert set(atlas.regions["layer"]) == {"h3"}
    assert atlas.regions["places"].sum() == homes.near(atlas.model.corpus.places).sum()
    assert atlas.regions["name"].str.contains("[a-z]{3}").all()
    assert not atlas.regions["name"].str.contains("fff").any()


def test_inferred_regions_answer_every_query_and_leave_the_others_alone(atlas, town, tmp_path):
    centre = town.districts["geometry"][0].centroid
    sites = pd.DataFrame({"id": ["a"], "lat": centre.y, "lon": centre.x, "radius_m": 300})
    atlas.infer({"sites": sites}, quiet=True).save(tmp_path / "more.atlas")
    more = placelore.load(tmp_path / "more.atlas")
    pd.testing.assert_frame_equal(more.vectors()[:-1], atlas.vectors())
    assert more.profile("sites/a", period="night")["category"][0] == "Nightlife"
    assert (
        more.compare("sites/a", "ledger-row").set_index("category")["difference"]["Nightlife"] > 0
    )
    assert more.search("jazz", layer="sites")["id"].tolist() == ["sites/a"]
    on_the_spot = atlas.similar(at=(centre.y, centre.x), radius_m=300)
    assert on_the_spot["id"].tolist() == more.similar("sites/a")["id"].tolist()


def test_an_update_learns_new_words_and_reports_where(atlas, town, tmp_path):
    spots = town.places[in_district(town, town.places, "ledger-row")][["lat", "lon"]]
    news = spots.assign(
        text=[f"kombucha {word}" for word in np.resize(["beer", "party", "cocktails"], len(spots))]
    )
    pd.concat([news] * 3).to_csv(tmp_path / "news.csv")
    updated = atlas.update(texts=tmp_path / "news.csv", quiet=True)
    assert updated.search("kombucha", 1, layer="districts")["id"][0] == "districts/ledger-row"
    assert "Ledger Row" in updated.changes()["name"][0]
    assert "kombucha" in updated.changes()["words"][0]
    for kind in ("region", "place", "word"):
        old = atlas.vectors(kind, space="shared")
        cosines = old.corrwith(updated.vectors(kind, space="shared").loc[old.index], axis=1)
        assert cosines.median() > 0.95

    (tmp_path / "news.csv").rename(tmp_path / "again.csv")
    again = updated.update(texts=tmp_path / "again.csv", quiet=True)
    pd.testing.assert_frame_equal(again.vectors(), updated.vectors())
    assert again.changes().empty


@pytest.mark.parametrize("method", ["default", "tne"])
def test_an_atlas_grown_in_steps_has_the_graph_of_one_built_at_once(embed, town, method):
    late, whole = in_district(town, town.places, "old-docks"), embed(method="tfidf")
    first = {"districts": geopandas.GeoDataFrame(town.districts[1:], crs=4326)}
    rest = {"districts": geopandas.GeoDataFrame(town.districts[:1], crs=4326)}
    grown = embed(regions=first, places=town.places[~late], texts=town.posts[::2], method=method)
    grown = grown.update(rest, town.places[late], town.posts[1::2], quiet=True)
    counts = [
        one.regions.set_index("id").sort_index()[["places", "texts"]] for one in (grown, whole)
    ]
    np.testing.assert_allclose(*counts, rtol=0.1)
    assert counts[0]["places"].equals(counts[1]["places"])
    assert "districts/old-docks" in grown.search("cocktails", 3)["id"].tolist()


def test_cities_match_by_what_is_there_and_not_by_local_names(embed, town):
    shapes = geopandas.GeoDataFrame(town.districts, crs=4326)
    far_places = town.places.assign(
        lon=town.places["lon"] + 9, place_id="far" + town.places["place_id"]
    )
    swapped = town.posts["text"].replace(
        {"Old Docks": "Ledger Row", "Ledger Row": "Old Docks"}, regex=True
    )
    atlas = embed(
        regions={"home": shapes, "far": shapes.assign(geometry=shapes.translate(9, 0))},
        places=pd.concat([town.places, far_places]),
        texts=pd.concat(
            [town.posts, town.posts.assign(lon=town.posts["lon"] + 9, text=swapped + " Farville")]
        ),
    )
    found = atlas.similar("home/old-docks", 2, other_cities=True)
    assert set(found["id"]) == {"far/old-docks", "far/lantern-quarter"}


@pytest.mark.parametrize("method", ["default", "tne"])
def test_edges_draw_regions_together(embed, method):
    ids = embed(method="counts").regions["id"]
    pairs = [("old-docks", "heron-lake")] + [
        (name, name) for name in ids if "docks" not in name and "heron" not in name
    ]
    trips = pd.DataFrame(
        [(f"rider{n}", end) for n, pair in enumerate(pairs) for end in pair], columns=["from", "to"]
    )
    scores = [
        embed(method=method, edges=edges)
        .similar("old-docks", 99)
        .set_index("id")["score"]["districts/heron-lake"]
        for edges in (None, trips)
    ]
    assert scores[1] > scores[0] + 0.05


def test_visits_join_the_graph_and_leave_no_person_in_the_file(embed, town, saved_text):
    atlas = embed(visits=town.visits.assign(user_id="person-" + town.visits["user_id"]))
    assert "edges" in atlas.model.embedding.regions.views
    assert "person-" not in saved_text(atlas)
    assert len(atlas.similar(at=(45.0, 7.0))) == 10


@pytest.mark.parametrize("form", ["glove.txt", "word2vec.txt", "word2vec.bin", "model"])
def test_pretrained_words_let_search_understand_others(embed, tmp_path, form):
    words = ["jazz", "bebop", "office", "bureau", "park", "meadow"]
    vectors = (np.repeat(np.eye(3), 2, axis=0) + np.arange(6)[:, None] / 100).astype("<f4")
    path, header = tmp_path / form, b"" if form == "glove.txt" else b"6 3\n"
    if form == "model":
        from safetensors.numpy import save_file

        path.mkdir()
        vocabulary = {word: row for row, word in enumerate([*words, "##ing"])}
        (path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
        save_file(
            {"embeddings.word_embeddings.weight": np.pad(vectors, ((0, 1), (0, 0)))},
            path / "model.safetensors",
        )
    else:
        cells = [
            row.tobytes() if form.endswith("bin") else " ".join(map(str, row)).encode()
            for row in vectors
        ]
        path.write_bytes(
            header
            + b"".join(b"%s %s\n" % (w.encode(), c) for w, c in zip(words, cells, strict=True))
        )
    assert embed(word_vectors=path).search("bebop", 1)["name"][0] in (
        "Old Docks",
        "Lantern Quarter",
    )


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["東京駅で待つ", "東京駅に着いた", "東京駅は広い"], "東京駅"),
        (["rautatieasema nyt", "iso rautatieasema", "rautatieasema taas"], "asema"),
        (["Crêperie un", "crêperie deux", "CRÊPERIE trois"], "creperie"),
        (["#StreetArt one", "#StreetArt two", "#StreetArt three"], "street art"),
    ],
)
def test_any_language_can_be_searched(embed, town, texts, query):
    spots = town.places[in_district(town, town.places, "exchange")][["lat", "lon"]][:1]
    atlas = embed(
        places=None,
        texts=pd.concat([town.posts[::10], *(spots.assign(text=text) for text in texts)]),
    )
    assert atlas.search(query, 1)["name"][0] == "Exchange"
