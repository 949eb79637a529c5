"""An atlas asks the taxonomy what its places are, in any language, and keeps corrections."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore import storage, taxonomy
from placelore.atlas import mending, migration
from placelore.atlas.analysis.siting.competitors import of_category
from placelore.atlas.categories import lexicon, scores
from placelore.atlas.queries.kinds import asked_for

QUICK = {"samples": 0, "dim": 8, "threads": 1, "quiet": True}
WEST = {"Спортивный зал": "WORLD CLASS", "Аптека": "Doctor Art", "Einfamilienhaus": "Ourflat"}
EAST = {"Музей": "Campus", "Кафе": "Marina", "K-17": "Qwerty"}
ENGLISH = {"Bakery": "", "Pharmacy": "", "Public Art": "", "Church": ""}


def street(names_by_category, lon, each=12):
    random = np.random.default_rng(0)
    table = pd.DataFrame(list(names_by_category.items()) * each, columns=["category", "name"])
    return table.assign(
        place_id=[f"{lon}-{row}" for row in table.index],
        lat=45.001 + random.uniform(0, 0.008, len(table)),
        lon=lon + 0.001 + random.uniform(0, 0.008, len(table)),
    )


def halves():
    shapes = [shapely.box(lon, 45, lon + 0.01, 45.01) for lon in (7.0, 7.01)]
    return {"halves": pd.DataFrame({"id": ["west", "east"], "geometry": shapes})}


PLACES = pd.concat([street(WEST, 7.0), street(EAST, 7.01)], ignore_index=True)


@pytest.fixture(scope="module")
def foreign():
    return placelore.embed(halves(), PLACES, **QUICK)


def kinds_by_category(atlas):
    model = atlas.model
    held = model.scores.places.toarray()
    kinds = np.where(held.any(axis=1), model.scores.kinds["kind"].to_numpy()[held.argmax(1)], "")
    return dict(zip(model.corpus.places["category"], kinds, strict=True))


def notes(atlas):
    return " ".join(note for report in atlas.model.inputs for note in report["notes"])


def test_every_kind_of_the_taxonomy_has_a_broad_kind_of_its_own_group():
    built_in = lexicon.built_in()
    assert built_in.covering.keys() <= taxonomy.all_kinds().keys()
    category_of = dict(zip(built_in.table["kind"], built_in.table["category"], strict=True))
    for kind in taxonomy.all_kinds().values():
        assert category_of[built_in.broad_kind(kind.name)] == kind.group, kind.name


def test_a_place_is_what_its_category_says_whatever_its_name(foreign):
    assert kinds_by_category(foreign) == {
        "Спортивный зал": "gym",
        "Аптека": "pharmacy",
        "Einfamilienhaus": "home",
        "Музей": "museum",
        "Кафе": "cafe",
        "K-17": "",
    }
    assert foreign.profile("east")["category"][:2].isin(["Arts & Entertainment", "Food"]).all()
    assert "Ourflat" not in set(foreign.places["name"])
    assert "12 have a category that is not understood, such as 'K-17'" in notes(foreign)
    assert "`placelore kinds`" in notes(foreign)


def test_corrections_last_through_saving_and_updates(foreign, tmp_path):
    foreign.update(kinds={"K-17": "Bakery"}, quiet=True).save(tmp_path / "a.atlas")
    corrected = placelore.load(tmp_path / "a.atlas")
    assert kinds_by_category(corrected)["K-17"] == "bakery"
    grown = corrected.update(places=street({"K-17": "", "Bäckerei": ""}, 7.001, 2), quiet=True)
    assert kinds_by_category(grown)["K-17"] == kinds_by_category(grown)["Bäckerei"] == "bakery"
    site = pd.DataFrame({"id": ["s"], "geometry": [shapely.box(7.011, 45, 7.02, 45.01)]})
    inferred = grown.infer({"site": site}, quiet=True)
    assert inferred.profile("site/s").set_index("category")["score"]["Food"] > 1.5
    assert inferred.model.corpus.classification.corrections == {"K-17": "Bakery"}


@pytest.mark.parametrize("places", [PLACES, PLACES.drop(columns="place_id")])
def test_a_correction_hides_stored_places_as_a_new_build_would(places):
    as_homes = {"K-17": "Home"}
    built = placelore.embed(places=places, grid="h3:9", kinds=as_homes, **QUICK)
    later = placelore.embed(places=places, grid="h3:9", **QUICK).update(kinds=as_homes, quiet=True)
    pd.testing.assert_frame_equal(later.model.corpus.places, built.model.corpus.places)
    assert "Qwerty" not in set(later.places["name"])
    assert "qwerty" not in later.model.corpus.word_index


def test_a_hidden_home_cannot_be_shown_again_and_the_account_says_so(foreign):
    undone = foreign.update(kinds={"Einfamilienhaus": "Hotel", "K-71": "Bar"}, quiet=True)
    assert len(undone.places) == len(foreign.places)
    assert "12 places were stored as homes" in notes(undone)
    assert "name no place's category, such as 'K-71'" in notes(undone)


def test_apply_equals_embed_under_corrections(tmp_path):
    kinds = {"K-17": "Home", "Кафе": "Pub"}
    atlas = placelore.embed(places=PLACES, grid="h3:9", kinds=kinds, **QUICK)
    atlas.apply(places=PLACES, grid="h3:9", output=tmp_path / "cells", quiet=True)
    cells = pd.concat(map(pd.read_parquet, (tmp_path / "cells").glob("*.parquet"))).set_index("id")
    assert cells["Nightlife"].max() > 1
    expected = atlas.vectors().loc[cells.index]
    np.testing.assert_allclose(cells.filter(regex=r"^v\d"), expected, atol=1e-3)


@pytest.mark.parametrize("method", ["default", "lookup", "tne"])
def test_a_file_of_codes_is_profiled_by_its_own_categories(method, tmp_path):
    codes = pd.concat([street({"K-1": "Bar", "K-2": ""}, 7.0), street({"K-3": "Park"}, 7.01)])
    settings = QUICK if method == "default" else {"quiet": True, "threads": 1}
    placelore.embed(halves(), codes, method=method, **settings).save(tmp_path / "a.atlas")
    atlas = placelore.load(tmp_path / "a.atlas")
    profile = atlas.profile("east")
    assert profile["category"][0] == "K-3"
    assert set(profile["category"]) == {"K-1", "K-2", "K-3"}
    assert "your own categories" in profile.attrs["notes"][0]
    assert "profiles are by your own categories" in notes(atlas)
    if method == "default":
        told = atlas.update(kinds={"K-1": "Bar", "K-3": "Bakery"}, quiet=True)
        assert told.profile("east")["category"][0] == "Food"


def test_an_older_atlas_has_its_homes_hidden_and_its_places_read_again():
    # The atlas is made as a release that knew none of these categories made it.
    unknown = dict.fromkeys(WEST, "unknown")
    model = placelore.embed(halves(), PLACES, kinds=unknown | {"K-17": "Bar"}, **QUICK).model
    unclassified = model.corpus.changed(classification=model.corpus.classification.of([]))
    older = storage.replace(model, corpus=unclassified)
    assert "Ourflat" in set(older.corpus.places["name"])

    reread = placelore.Atlas(mending.with_kinds(older))
    assert kinds_by_category(reread)["Спортивный зал"] == "gym"
    hidden = placelore.Atlas(mending.without_unknown_homes(older))
    assert len(hidden.places) == len(PLACES) - 12
    assert "ourflat" not in " ".join(hidden.model.corpus.words["label"]).lower()
    assert not set(hidden.model.corpus.places["lat"][~hidden.model.corpus.public]) & {
        *PLACES["lat"]
    }
    assert hidden.profile("west").set_index("category")["score"]["Residence"] > 1
    assert len(hidden.update(places=PLACES, quiet=True).model.corpus.places) == len(PLACES)

    # The earlier features were made with the homes in view, and leave no trace in the new ones.
    stored = older.embedding.regions
    regions = storage.replace(stored, features=stored.features[::-1])
    other = storage.replace(older, embedding=storage.replace(older.embedding, regions=regions))
    mended = [
        placelore.Atlas(mending.without_unknown_homes(migration._with_present_encoder(one)))
        for one in (older, other)
    ]
    pd.testing.assert_frame_equal(mended[0].vectors(), mended[1].vectors())


def test_a_released_atlas_keeps_its_kinds_and_so_its_features():
    model = placelore.load(Path(__file__).parents[1] / "fixtures/format-2/town.atlas").model
    kinds = model.scores.kinds["kind"].tolist()
    kept = scores.lexicon_for(model.corpus, model.scores)
    assert kept.kinds == kinds
    assert kept.broad_kind("Memorial") == "gallery"
    assert lexicon.built_in().broad_kind("Memorial") == "public art"


@pytest.fixture(scope="module")
def shops():
    chain = street({"supermarket": "Mercadona Centro", "cafe": "", "": "Elm Pharmacy"}, 7.0, 8)
    pizza = street({"restaurant": "Luigi"}, 7.001, 5).assign(description="pizza")
    others = street(ENGLISH | {"brothel": "", "hardware shop": ""}, 7.002, 20)
    far = street({"Park": "Marina", "Office": "", "restaurant": ""}, 7.05, 40)
    places = pd.concat([chain, pizza, others, far])
    return placelore.embed(places=places, grid="h3:9", **QUICK)


@pytest.mark.parametrize(
    ("word", "count"),
    [("coffee shop", 8), ("pizza", 5), ("Mercadona", 8), ("Apotheke", 28), ("cafés, pizza", 13)],
)
def test_competitors_are_of_a_kind_a_cuisine_or_a_brand(shops, word, count):
    assert of_category(shops.model.view(), word).places.sum() == count


def test_sites_say_what_was_matched_and_cite_nothing_sensitive(shops):
    sites = shops.sites("coffee shop", quiet=True)
    assert "“coffee shop” matches 8 places in cafe" in sites.attrs["notes"][0]
    reasons = " ".join(sites["reason"])
    assert "In its favour" in reasons
    assert not any(word in reasons for word in ("brothel", "Church", "Pharmacy"))


@pytest.mark.parametrize(
    ("text", "category"),
    [("Bäckerei", "Bakery"), ("аптека", "Pharmacy"), ("ironmonger", "hardware shop")],
)
def test_search_reads_a_kind_in_any_language(shops, text, category):
    found = shops.search(text, 5, kind="place")
    assert set(found["category"]) == {category}
    assert found.attrs["notes"] == [f"Read “{text}” as asking for {category}."]
    assert shops.search(text, 1)["matches"][0] > 0


def test_search_takes_english_words_names_and_quoted_words_as_they_are(shops, foreign):
    for word in ("area", "cabinet", "main", "bad", "chat", "somewhere with sand", "a latte please"):
        assert asked_for(word, is_said=False, is_a_label=False, seems_misspelt=False) == []
    with pytest.raises(placelore.InputError):
        shops.search('"Bäckerei"')
    assert foreign.search("Marina", 1).attrs["notes"] == []


def test_a_place_whose_category_has_a_word_of_the_search_comes_first(atlas):
    assert set(atlas.search("live jazz", 3, kind="place")["category"]) == {"Jazz Club"}
