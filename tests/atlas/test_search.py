"""Search: spelling, negation, what a place is, layers, affixes, and sentence models."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from safetensors.numpy import save_file
from tiny_models import write_tokeniser

import placelore
from placelore.atlas.queries.phrases import clauses
from placelore.storage import replace
from placelore.text.stems import stem

NIGHTLIFE = {"districts/old-docks", "districts/lantern-quarter"}
OPENINGS = ["fine view from", "good evening with", "back again today for", "lovely morning then"]


def within(town, district):
    shape = town.districts.set_index("id")["geometry"][district]
    return town.places[shapely.contains_xy(shape, town.places["lon"], town.places["lat"])]


def posts(spots, *words):
    """Four unlike posts at each spot."""
    texts = [
        f"{opening} {word}" for opening, word in zip(OPENINGS, np.resize(words, 4), strict=True)
    ]
    return spots[["lat", "lon"]].merge(pd.DataFrame({"text": texts}), how="cross")


@pytest.fixture(scope="module")
def odd(embed, town):
    """The town with a few more words."""
    exchange, lake = within(town, "exchange"), within(town, "heron-lake")
    deli = lake[:1].assign(place_id="deli", name="Kosher Corner", category="Deli")
    texts = [
        town.posts[::2],
        posts(exchange[:1], "kosher"),
        posts(exchange[1:2], "coffe"),
        posts(exchange[2:3], "카페에서", "카페를", "카페가", "카페는"),
        posts(exchange[3:4], "والمطعم", "بالمطعم", "للمطعم", "مطعمنا"),
        posts(town.places.query("category == 'Bakery'")[:20], "sourdough"),
    ]
    places = town.places.assign(
        description=np.where(town.places["category"] == "Bar", "fucking ale", "")
    )
    return embed(places=pd.concat([places, deli]), texts=pd.concat(texts))


@pytest.mark.parametrize(
    ("typed", "meant", "category"),
    [
        ("bakrey", "bakery", "Bakery"),
        ("farmacy", "pharmacy", "Pharmacy"),
        ("coffe", "coffee", "Coffee Shop"),
        ("plai ground", "playground", "Playground"),
    ],
)
def test_a_misspelling_is_corrected_even_if_the_posts_have_it(odd, typed, meant, category):
    found = odd.search(typed, 5, kind="place")
    assert set(found["category"]) == {category}
    assert found.attrs["notes"] == [f"Read “{typed}” as “{meant}”."]


def test_a_right_or_quoted_word_is_left_alone(odd):
    for word in set(odd.model.view().corpus.words["label"]) - {"coffe"}:
        assert not odd.search(word, 1).attrs["notes"]
    found = odd.search('"coffe"', 1)
    assert (found["name"][0], found.attrs["notes"]) == ("Exchange", [])


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("quiet, not touristy", "quiet", ["touristy"]),
        ("Not loud but lively", "but lively", ["loud"]),
        ("parks without dogs or ball games, lake", "parks , lake", ["dogs", "ball games"]),
        ("non-smoking bar -karaoke", "bar", ["smoking", "karaoke"]),
        (
            '"no fish today" hip-hop knot bar - cheap',
            '"no fish today" hip-hop knot bar - cheap',
            [],
        ),
    ],
)
def test_what_is_not_wanted(text, wanted, unwanted):
    found, against = clauses(text)
    assert (" ".join(found.split()), against) == (wanted, unwanted)


def test_a_negation_subtracts(atlas):
    scores = [
        atlas.search(text, 99, layer="districts") for text in ("coffee", "jazz", "coffee, not jazz")
    ]
    coffee, jazz, both = (one.set_index("id")["score"].sort_index() for one in scores)
    np.testing.assert_allclose(both, coffee - jazz, atol=1e-5)
    assert set(scores[2]["id"][-2:]) == NIGHTLIFE and scores[2].attrs["notes"] == [
        "Subtracted: jazz."
    ]
    assert "Cocktail Bar" not in set(atlas.search("bar not cocktail", 50, kind="place")["category"])


def test_a_place_matches_by_what_it_is(odd, town):
    found = odd.search("kosher", 9999, kind="place").set_index("id")
    assert found.query("match != 'none'").index.tolist() == ["deli"]
    next_door = found.loc[within(town, "exchange")["place_id"].iloc[0]]
    assert next_door["score"] == pytest.approx(
        found["score"][found["category"] == next_door["category"]].median(), abs=2e-3
    )
    assert odd.search("kosher", 1)["name"][0] == "Exchange"


def test_a_word_said_at_many_places_of_a_category_finds_that_category(odd):
    found = odd.search("sourdough", 30, kind="place")
    assert set(found["category"]) == {"Bakery"} and set(found["match"]) == {"related"}
    assert "No place says" in found.attrs["notes"][0]


@pytest.mark.parametrize("word", ["카페", "카페에", "مطعم", "المطعم"])
def test_arabic_and_korean_words_match_through_their_affixes(odd, word):
    found = odd.search(word, 1)
    assert found["name"][0] == "Exchange" and found["matches"][0] > 0 and not found.attrs["notes"]


def test_a_stem_is_its_own_stem_and_keeps_words_apart():
    random = np.random.default_rng(0)
    for letters in ("والبفمطعةتينه", "카페에서는이가빵을"):
        for word in map("".join, random.choice(list(letters), (300, 7))):
            assert stem(stem(word)) == stem(word) != ""
    assert len({stem(word) for word in ("جامع", "جامعة", "مكتب", "مكتبة", "사과", "사자")}) == 6


def test_obscenities_are_found_but_not_offered(odd):
    assert "ale" in odd.search("fucking", 1)["words"][0]
    answers = [odd.search("ale"), odd.search("ale", kind="word"), odd.profile(), odd.clusters(12)]
    assert "ale" in answers[0]["words"][0].split(", ")  # It is said exactly as often.
    assert not any(
        "fuck" in answer.to_csv()
        for answer in [*answers, odd.similar("exchange"), odd.similar("ale")]
    )


def test_across_layers_size_does_not_win_and_a_match_counts_once(atlas, town):
    whole = geopandas.GeoDataFrame(
        {"id": ["all"]}, geometry=[shapely.union_all(town.districts["geometry"])], crs=4326
    )
    more = atlas.infer(
        {"town": whole, "copy": geopandas.GeoDataFrame(town.districts, crs=4326)}, quiet=True
    )
    for word in ("coffee", "jazz"):
        assert "town/all" not in more.search(word, 10)["id"].tolist()
    found = more.search("jazz", 999).set_index("id")
    assert found["score"].is_monotonic_decreasing
    assert found["score"][["districts/old-docks", "copy/old-docks"]].min() < 0.2
    assert (
        found["matches"]["districts/old-docks"]
        == more.search("jazz", layer="districts").set_index("id")["matches"]["districts/old-docks"]
    )


def test_the_saved_index_changes_no_answer_nor_do_threads(atlas):
    questions = [
        lambda one: one.search("live jazz"),
        lambda one: one.search("musuem", kind="place"),
        lambda one: one.similar("old-docks"),
        lambda one: one.compare("exchange", "old-docks"),
        lambda one: one.profile(),
    ] * 3
    assert atlas.model.index is not None
    fresh = type(atlas)(replace(atlas.model, index=None))
    with ThreadPoolExecutor(4) as pool:
        for ask, answer in zip(questions, pool.map(lambda ask: ask(fresh), questions), strict=True):
            pd.testing.assert_frame_equal(answer, ask(atlas))


def write_model(folder, seed=0):
    """A static model in which the words of one line are near."""
    lines = [
        "pharmacy medicine headache apotheke",
        "bakery bread loaf 麵",
        "park grass parc",
        "museum",
        "bar",
        "office",
    ]
    lines += ["clinic", "pub", "lake", "garden", "veterinary puppy", "a quiet place for coffee"]
    words = [(word, row) for row, line in enumerate(lines) for word in line.split()]
    vectors = np.zeros((write_tokeniser(folder, [word for word, _ in words]), 16), np.float32)
    vectors[3:] = np.random.default_rng(seed).permutation(np.eye(16))[[row for _, row in words]]
    save_file({"embeddings": vectors}, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def wise(embed, town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wise")
    embed(texts=town.posts[::4], word_vectors=write_model(folder / "tiny")).save(
        folder / "wise.atlas"
    )
    return folder / "wise.atlas"


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("my office gave me a headache, so medicine", "Pharmacy"),
        ("Apotheke", "Pharmacy"),
        ("麵", "Bakery"),
        ("grass", "Park"),
    ],
)
def test_a_sentence_model_reads_the_whole_query(wise, text, category):
    found = placelore.load(wise).search(text, 5, kind="place")
    assert set(found["category"]) == {category}
    assert found.attrs["notes"] == [f"Read “{text}” as asking for {category}."]


def test_with_a_sentence_model_regions_words_and_new_categories_are_found_too(wise, town):
    atlas = placelore.load(wise)
    assert set(atlas.search("grass", 2)["name"]) == {"Willow Green", "Heron Lake"}
    assert set(atlas.search("saxophone", 2)["id"]) == NIGHTLIFE
    assert "pharmacy" in atlas.search("headache", 2, kind="word")["id"].tolist()
    vet = town.places[:1].assign(place_id="vet", name="", category="Veterinary")
    assert atlas.update(places=vet, quiet=True).search("puppy", 1, kind="place")["id"][0] == "vet"


def test_an_atlas_says_when_its_model_is_gone_and_finds_it_again(wise, tmp_path, monkeypatch):
    def search():
        model = placelore.load(wise).model
        gone = replace(
            model, topics=replace(model.topics, source=str(tmp_path / "secret" / "tiny"))
        )
        return " ".join(
            placelore.Atlas(gone).search("bread 麵 loaf", 5, kind="place").attrs["notes"]
        )

    assert (
        "tiny, is not on this machine" in search()
        and "PLACELORE_ENCODER" in search()
        and "secret" not in search()
    )
    monkeypatch.setenv("PLACELORE_ENCODER", str(write_model(tmp_path / "other", seed=1)))
    assert "is not the one" in search()
    monkeypatch.setenv(
        "PLACELORE_ENCODER", str(shutil.copytree(wise.parent / "tiny", tmp_path / "moved"))
    )
    assert "as asking for Bakery" in search()


def test_the_sentence_model_is_asked_about_new_categories(wise, town, monkeypatch):
    match = mock.Mock(wraps=placelore.taxonomy.match)
    monkeypatch.setattr("placelore.taxonomy.match", match)
    odd_place = town.places[:1].assign(place_id="odd", category="Qzxv Wqk")
    placelore.load(wise).update(places=odd_place, quiet=True)
    assert "Qzxv Wqk" in match.call_args.args[0]
    assert match.call_args.kwargs["encoder"] is not None
