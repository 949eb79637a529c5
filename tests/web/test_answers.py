"""In a real browser, the page's answers are the library's."""

import json
from importlib import resources

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.storage import replace
from placelore.text import tokens

DOCKS, LEDGER = "districts/old-docks", "districts/ledger-row"


def assert_same_ranking(shown, table, key="id", value="score", tolerance=2e-3):
    """The same numbers, and the same order but for ties. ``table`` holds every candidate."""
    expected = table.set_index(key)[value]
    assert len(shown) == min(10, len(expected))
    assert list(shown.values()) == pytest.approx(expected[list(shown)].tolist(), abs=tolerance)
    assert list(shown.values()) == pytest.approx(expected[: len(shown)].tolist(), abs=tolerance)


def test_profiles_likeness_and_comparisons(visit, town_map, atlas):
    page = visit(town_map)
    blocks = atlas.regions.query("layer == 'blocks' and evidence > 0")["id"].tolist()
    for region, other, layer, period, elsewhere in [
        (DOCKS, LEDGER, "districts", None, False),
        (DOCKS, blocks[3], "blocks", None, True),
        (blocks[20], DOCKS, "blocks", "night", True),
        (LEDGER, DOCKS, "districts", "day", False),
    ]:
        view = {
            "region": region,
            "layer": layer,
            "period": period or "",
            "elsewhere": "1" * elsewhere,
        }
        page.go(**view)
        profile = atlas.profile(region, period=period)
        assert_same_ranking(page.figures("profile"), profile, "category", tolerance=1e-5)
        assert profile["words"][0] in page.text("#profile li") and profile["places"][
            0
        ] in page.text("#profile li")
        alike = atlas.similar(region, 999, layer=layer, elsewhere=elsewhere, period=period)
        assert_same_ranking(page.figures("similar"), alike, tolerance=2e-4)
        page.go(**view, other=other)
        differences = atlas.compare(region, other, period=period)
        assert_same_ranking(
            page.figures("differences"), differences, "category", "difference", 1e-5
        )


def test_search(visit, town_map, atlas):
    page, words = visit(town_map), atlas.model.view().corpus.words["word"]
    drawn = [" ".join(words.sample(size, random_state=size)) for size in range(1, 7)]
    plain = ["live jazz", "Cafés", "bars zzzz", "#LiveJazz", "coffeemuseum", "tavern"]
    misspelt = ["cofee", "musuem saxaphone", "plai ground", 'jazz "cofee"']
    negated = ["bar, not jaz or cocktials", "non-jazz pub -beer", "not office"]
    of_kinds = ["farmacia", "Bäckerei", "музей", "公園", "bar, not apotheke"]
    for text in [*plain, *misspelt, *negated, *of_kinds, *drawn]:
        page.go(words=text, layer="blocks")
        table = atlas.search(text, 999, layer="blocks")
        assert_same_ranking(page.figures("found"), table)
        best = table.set_index("id").loc[next(iter(page.figures("found")))]
        assert f"{best['matches'] or 'no'} close match" in page.text("#found li")
        assert all(note in page.text("#panel") for note in table.attrs["notes"])
    for text, message in [
        ("zzzz", "No word of “zzzz”"),
        ("was", "common words"),
        (" ".join(words[:60]), "32 words"),
    ]:
        assert message in page.go(words=text).text(".notice")


def test_types_categories_periods_and_predictions(visit, town_map, atlas, rents):
    page = visit(town_map).go(layer="blocks", colour="types")
    types = atlas.clusters(layer="blocks")
    assert (
        page.page.locator("#kinds .name").all_text_contents()
        == types.groupby("cluster")["label"].first().tolist()
    )
    page.page.click("#kind-1")
    members = page.page.eval_on_selector_all(
        "#members li", "items => items.map(li => li.dataset.id)"
    )
    assert members and set(members) <= set(types.query("cluster == 2")["id"])

    profiles = atlas.profile(layer="blocks", period="night")
    page.go(layer="blocks", colour="category:Nightlife", period="night")
    assert_same_ranking(
        page.figures("ranking"), profiles.query("category == 'Nightlife'").nlargest(999, "score")
    )
    page.go(layer="blocks", colour="strongest", period="night")
    counts = page.page.eval_on_selector_all(
        "#kinds data", "items => items.map(data => +data.value)"
    )
    assert sorted(counts) == sorted(profiles.query("rank == 1")["category"].value_counts())

    shares = atlas.regions.assign(
        score=atlas.model.view("night").regions["texts"] / atlas.regions["texts"]
    )
    page.go(layer="districts", colour="period:night")
    assert_same_ranking(
        page.figures("ranking"), shares.query("layer == 'districts'").nlargest(999, "score")
    )

    page.go(layer="blocks", colour="prediction:rent")
    dearest = rents[rents["id"].str.startswith("blocks/")].nlargest(999, "predicted")
    assert_same_ranking(page.figures("ranking"), dearest, value="predicted")
    assert "80% interval" in page.go(region=dearest["id"].iloc[0]).text(".estimate")


def test_a_trained_method_with_one_layer_and_own_categories(visit, town_dir, tmp_path):
    layers = [town_dir / "districts.geojson", town_dir / "blocks.geojson"]
    atlas = placelore.embed(layers, town_dir / "places.csv", method="tne", dim=16, quiet=True)
    own = {"Drinks": ["bar", "pub"], "Learning": ["college", "library"]}
    atlas.map(tmp_path / "map.html", layer="blocks", categories=own, words="coffee bar")
    page = visit(tmp_path / "map.html")
    assert_same_ranking(page.figures("found"), atlas.search("coffee bar", 999, layer="blocks"))
    region = next(iter(page.figures("found")))
    page.go(region=region)
    assert_same_ranking(page.figures("profile"), atlas.profile(region, categories=own), "category")
    assert_same_ranking(page.figures("similar"), atlas.similar(region, 999, layer="blocks"))


def test_a_map_of_one_layer_scores_words_as_the_whole_atlas_does(visit, atlas, tmp_path):
    near = pd.DataFrame({"word": "bebop", "near": ["jazz", "live"], "likeness": [0.8, 0.7]})
    atlas = type(atlas)(replace(atlas.model, synonyms=near))
    atlas.map(tmp_path / "map.html", layer="blocks", periods=[], words="bebop")
    assert_same_ranking(
        visit(tmp_path / "map.html").figures("found"), atlas.search("bebop", 999, layer="blocks")
    )


def test_the_page_reads_words_as_the_library_does(browser):
    pieces = """Café STRASSE Straße l'église Joe’s B&B #LiveJazz #NYCFood2 125th 2024 42 the x
        東京タワー 寿 กาแฟสด ΚΑΦΈΣ Москва İstanbul Łódź smørrebrød ｊａｚｚ
        ﬁsh कॉफ़ी قهوة 🎷 hip-hop (bar) a@example.org @someone
        https://example.org/x example.com bakeries cookies churches news bus glasses
        والمطعم بالمكتبة فندقنا قهوتي مَقْهَى أطباء 카페에서는 빵을 고양이가""".split()  # noqa: SIM905
    random = np.random.default_rng(0)
    texts = pieces + [" ".join(random.choice(pieces, 4)) for _ in range(100)]
    rules = json.dumps(
        {"stopWords": sorted(tokens.STOP_WORDS), "longestWord": tokens.DEFAULT.max_word_length}
    )
    source = resources.files("placelore.web").joinpath("static", "tokens.js").read_text("utf-8")
    page = browser.new_page()
    read = f"text => tokens(text, {rules}).map(word => [word, singular(word)])"
    body = f"{source}; return texts.map({read})"
    found = page.evaluate(f"texts => {{ {body} }}", texts)
    page.close()
    assert found == [
        [[word, tokens.singular(word)] for word in tokens.tokens(text)] for text in texts
    ]


def test_recommendations_beside_the_history(visit, town_guide, tmp_path):
    town_guide.map("u17", k=7, category="bar").save(tmp_path / "u17.html")
    page = visit(tmp_path / "u17.html")
    table, history = (
        town_guide.recommend("u17", 7, category="bar", explain=True),
        town_guide.history("u17"),
    )
    listed = page.page.eval_on_selector_all(
        "#recommended li", "items => items.map(li => li.dataset.id)"
    )
    assert listed == table["place_id"].tolist() and table["reason"][0] in page.text(
        "#recommended li"
    )
    assert page.figures("visited") == history.set_index("place_id")["count"].to_dict()
    assert page.page.locator("#map .pin").count() == 7
    page.page.focus("#recommended button")
    assert table["name"][0] in page.text(".leaflet-tooltip")

    town_guide.map(None, visited=["p3", "p88"]).save(tmp_path / "new.html")
    assert set(visit(tmp_path / "new.html").figures("visited")) == {"p3", "p88"}


def test_a_tour_is_a_numbered_route(visit, town_guide, tmp_path):
    outing = {"start": (45, 7), "hours": 4, "time": "2025-06-07 11:00"}
    town_guide.map("u17", **outing).save(tmp_path / "day.html")
    page = visit(tmp_path / "day.html")
    tour = town_guide.tour("u17", **outing)
    listed = page.page.eval_on_selector_all("#tour li", "items => items.map(li => li.dataset.id)")
    assert listed == tour["place_id"].tolist()
    assert f"{tour['arrival'][0]:%H:%M}" in page.text("#tour li")
    pins = page.page.locator("#map .pin").all_text_contents()
    assert pins == [*tour["stop"].astype(str), "S"]
