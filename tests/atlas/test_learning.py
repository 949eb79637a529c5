"""Each learnt part of an atlas, on a few made-up rows that only that part can get right.

The rows lie at numbered *spots*, about 3 km apart along a parallel. Most tests have sixteen words,
places or regions, and the *group* of each is its number modulo four.
"""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import placelore
from placelore.linalg import unit

LAT = 45.0
SPOT_DEGREES = 0.04
METRE = 1 / 78_700  # In degrees of longitude.
GROUPS = 4
# Sixteen words that no list has.
WORDS = [f"zq{first}{second}x" for first in "bcdf" for second in "ghkl"]
GROUP_OF = np.arange(len(WORDS)) % GROUPS
TEXT_OF_GROUP = [" ".join(WORDS[group::GROUPS]) for group in range(GROUPS)]


def lon_of(spot, metres=0):
    return 7 + SPOT_DEGREES * np.asarray(spot) + METRE * np.asarray(metres)


def squares(spots, metres=0, half_width=0.004):
    """Make a layer of regions, whose ids are r0, r1 and so on."""
    lon = lon_of(spots, metres)
    shapes = shapely.box(lon - half_width, LAT - half_width, lon + half_width, LAT + half_width)
    ids = [f"r{number}" for number in range(len(shapes))]
    return {"areas": geopandas.GeoDataFrame({"id": ids}, geometry=shapes, crs=4326)}


def places_at(spots, metres=0, name="", category=""):
    table = pd.DataFrame({"lon": lon_of(spots, metres), "lat": LAT})
    ids = [f"p{number}" for number in table.index]
    return table.assign(place_id=ids, name=name, category=category)


def texts_at(spots, texts, metres=0, **columns):
    """Have five people write each text."""
    table = pd.DataFrame({"lon": lon_of(spots, metres), "lat": LAT, "text": texts, **columns})
    table = table.loc[table.index.repeat(5)].reset_index(drop=True)
    return table.assign(user_id=[f"u{number}" for number in table.index])


def embed(regions, places=None, texts=None, dim=16, **options):
    return placelore.embed(regions, places, texts, dim=dim, threads=1, quiet=True, **options)


def share_nearest_in_group(vectors, groups):
    """Return the share of the rows whose nearest other row is of their own group."""
    vectors = unit(np.asarray(vectors))
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return np.mean(groups[cosines.argmax(axis=1)] == groups)


def category_scores(atlas, table):
    """Return the atlas's "places" or "cells" × categories."""
    scores = atlas.model.scores
    by_category = getattr(scores, table) @ scores.to_category
    return pd.DataFrame(by_category.toarray(), columns=scores.categories)


def test_a_word_of_no_list_comes_to_stand_for_the_category_whose_company_it_keeps():
    said = ["pizza zqbgx", "cocktails zqbhx", "museum zqbkx"] * 5 + ["zqbgx", "zqbhx", "zqbkx"]
    atlas = embed(squares(range(18)), texts=texts_at(range(18), said), samples=0)
    tops = atlas.profile(explain=False).query("rank == 1").set_index("id")["category"]
    assert tops[["areas/r15", "areas/r16", "areas/r17"]].to_dict() == {
        "areas/r15": "Food",
        "areas/r16": "Nightlife",
        "areas/r17": "Arts & Entertainment",
    }


def test_a_word_that_a_whole_neighbourhood_uses_counts_less_there():
    """One cell in each of two neighbourhoods says "park pizza". In the first, all say "park"."""
    said = ["park pizza", *["park"] * 9, "park pizza", *["zqbgx"] * 9]
    texts = texts_at(np.repeat([0, 1], 10), said, metres=np.tile(np.arange(10) * 60, 2))
    atlas = embed(squares([0, 1], half_width=30 * METRE), texts=texts, samples=0)
    outdoors = category_scores(atlas, "cells")["Outdoors & Recreation"]
    in_park_slope, elsewhere = atlas.model.corpus.region_cells @ outdoors
    assert in_park_slope < 0.6 * elsewhere


def test_a_place_without_a_label_is_guessed_from_its_words_or_from_the_texts_written_there():
    names = ["Zqbgx", "Zqbhx"] * 6 + ["Zqbgx", "Zqbkx"]
    categories = ["Pizza Place", "Museum"] * 6 + ["", ""]
    places = places_at(range(14), name=names, category=categories)
    atlas = embed(squares(range(14)), places, texts_at([13], ["cocktails"]), samples=0)
    scores = category_scores(atlas, "places").set_axis(atlas.model.corpus.places["place_id"])
    assert scores.loc["p12", "Food"] > 0.5
    assert scores.loc["p13", "Nightlife"] > 0.4


def sharing_cells():
    """Each text is one word, and the words of a group are written at one spot."""
    return {"texts": texts_at(GROUP_OF, WORDS)}


def sharing_texts():
    """All is written at one spot, and each text has the words of one group."""
    return {"texts": texts_at([0] * GROUPS, TEXT_OF_GROUP)}


def sharing_blocks():
    """Each place's name is one word, and the places of a group stand side by side."""
    return {"places": places_at(GROUP_OF, metres=np.arange(len(WORDS)), name=WORDS)}


@pytest.mark.parametrize("inputs", [sharing_cells, sharing_texts, sharing_blocks])
def test_each_relation_of_the_default_method_brings_words_together(inputs):
    atlas = embed(squares(range(GROUPS)), **inputs(), samples=30_000)
    assert share_nearest_in_group(atlas.vectors("word").loc[WORDS], GROUP_OF) >= 0.9


def test_a_word_that_is_used_in_one_district_only_is_taken_for_a_local_name():
    spots = np.repeat(np.arange(10), 5)
    said = np.where(spots == 0, "zqbgx zqbhx", "zqbgx zqbkx")
    texts = texts_at(spots, said, metres=np.tile(np.arange(5) * 60, 10))
    view = embed(squares(range(10)), texts=texts, samples=0).model.view()
    dispersion = pd.Series(view.dispersion, view.corpus.word_index)
    assert dispersion["zqbhx"] < 0.5
    assert dispersion["zqbgx"] == 1


def by_kind():
    """The categories of a group share no word, but name one kind of place."""
    kinds = "cinema multiplex cineplex imax, museum planetarium exhibit observatory, "
    kinds += "stadium arena ballpark racetrack, school academy preschool kindergarten"
    categories = np.array([kind.split() for kind in kinds.split(", ")]).T.ravel()
    return {"places": places_at(range(16), category=categories)}


def by_street():
    """Nameless places, 70 m from where their group's word is written."""
    texts = texts_at(range(16), np.array(WORDS)[GROUP_OF], metres=70)
    return {"places": places_at(range(16)), "texts": texts}


@pytest.mark.parametrize("inputs", [by_kind, by_street])
def test_each_part_of_a_places_vector_brings_places_together(inputs):
    atlas = embed(squares(range(16)), **inputs(), dim=256, samples=0)
    vectors = atlas.vectors("place").loc[[f"p{number}" for number in range(16)]]
    assert share_nearest_in_group(vectors, GROUP_OF) >= 0.9


def test_places_and_regions_with_the_same_visitors_lie_together():
    visits = [
        (f"u{person}", f"p{place}")
        for person in range(24)
        for place in range(person % GROUPS, 16, GROUPS)
    ]
    visits = pd.DataFrame(visits, columns=["user_id", "place_id"])
    places = places_at(range(16), category="Bar")
    atlas = embed(squares(range(16)), places, visits=visits, samples=1)
    place_vectors = atlas.vectors("place").loc[places["place_id"]]
    assert share_nearest_in_group(place_vectors, GROUP_OF) >= 0.9
    assert share_nearest_in_group(atlas.vectors(space="shared"), GROUP_OF) >= 0.9


def test_zones_whose_trips_go_to_the_same_zones_lie_together():
    trips = [
        (f"r{origin}", f"r{destination}", 20)
        for origin in range(16)
        for destination in range(origin % GROUPS, 16, GROUPS)
    ]
    trips = pd.DataFrame(trips, columns=["origin", "destination", "trips"])
    atlas = embed(squares(range(16)), trips=trips)
    assert share_nearest_in_group(atlas.model.embedding.encoder.partners, GROUP_OF) >= 0.9
    assert share_nearest_in_group(atlas.model.view().character, GROUP_OF) >= 0.9


def embed_by_direct_terms(regions, **inputs):
    return embed(regions, **inputs, method="tne", samples=20_000, walk_samples=0)


def share_matched(vectors, candidates, wanted):
    """Return the share of the rows whose nearest candidate is the wanted one."""
    cosines = unit(np.asarray(vectors)) @ unit(np.asarray(candidates)).T
    return np.mean(cosines.argmax(axis=1) == wanted)


def test_tne_draws_a_place_to_its_region():
    places = places_at(GROUP_OF, metres=np.arange(16) * 10, category="Bar")
    atlas = embed_by_direct_terms(squares(range(GROUPS)), places=places)
    vectors = atlas.vectors("place").loc[places["place_id"]]
    assert share_matched(vectors, atlas.vectors("region"), GROUP_OF) >= 0.9


def test_tne_draws_a_word_to_its_region():
    atlas = embed_by_direct_terms(squares(range(GROUPS)), **sharing_cells())
    vectors = atlas.vectors("word").loc[WORDS]
    assert share_matched(vectors, atlas.vectors("region"), GROUP_OF) >= 0.9


def test_in_a_search_of_tne_a_rare_word_outweighs_a_common_one():
    rare, common = WORDS[:2]
    names = [rare] * 3 + [common] * 60
    places = places_at([0] * 3 + [1] * 60, metres=np.arange(63) * 3, name=names)
    atlas = embed_by_direct_terms(squares(range(2)), places=places)
    found = atlas.search(f"{rare} {common}", 2).set_index("id")["score"]
    assert found["areas/r0"] > found["areas/r1"] + 0.3


def test_tne_draws_a_place_to_its_word():
    places = places_at([0] * 16, metres=np.arange(16) * 10, name=np.array(WORDS)[GROUP_OF])
    atlas = embed_by_direct_terms(squares([0]), places=places)
    vectors = atlas.vectors("place").loc[places["place_id"]]
    words = atlas.vectors("word").loc[WORDS[:GROUPS]]
    assert share_matched(vectors, words, GROUP_OF) >= 0.9


@pytest.mark.parametrize("kind", ["region", "place", "word"])
def test_tnes_walks_bring_each_kind_of_node_together(kind):
    """The regions of a group touch, its words share a text, and its places share a name.

    The direct terms get too few samples to teach anything.
    """
    metres = np.arange(16) // GROUPS * 100
    regions = squares(GROUP_OF, metres, half_width=50 * METRE)
    names = np.array(["Zqmmx", "Zqnnx", "Zqppx", "Zqrrx"])[GROUP_OF]
    places = places_at(GROUP_OF, metres, name=names)
    texts = texts_at(range(GROUPS), TEXT_OF_GROUP)
    atlas = embed(regions, places, texts, method="tne", samples=50, walk_samples=100)
    ids = {"region": atlas.regions["id"], "place": places["place_id"], "word": WORDS}
    assert share_nearest_in_group(atlas.vectors(kind).loc[ids[kind]], GROUP_OF) >= 0.9
