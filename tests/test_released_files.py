"""Files that a release saved. Never make them again: a new format version gets a new folder."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import placelore

FORMAT_1, FORMAT_2, FORMAT_3 = (
    Path(__file__).parent / "fixtures" / f"format-{version}" for version in (1, 2, 3)
)


def first(table, column):
    return table[column][0], pytest.approx(table["score"][0], abs=1e-3)


@pytest.mark.parametrize(
    ("folder", "name", "places"),
    [
        (FORMAT_1, "town.atlas", 578),
        (FORMAT_1, "town.guide", 578),
        (FORMAT_2, "town.atlas", 541),  # Its 37 homes are not listed.
        (FORMAT_2, "town.guide", 578),
        (FORMAT_3, "town.atlas", 541),
        (FORMAT_3, "town.guide", 578),
        (FORMAT_3, "port.atlas", 186),
    ],
)
def test_every_part_opens_and_saves_again(folder, name, places, tmp_path):
    model = placelore.load(folder / name)
    model.save(tmp_path / name)
    assert placelore.load(tmp_path / name).vectors("place").equals(model.vectors("place"))
    assert len(model.places) == places


def test_an_atlas_answers_as_it_did_and_grows(town):
    atlas = placelore.load(FORMAT_1 / "town.atlas")
    assert first(atlas.similar("old-docks"), "id") == ("districts/lantern-quarter", 0.912562)
    assert first(atlas.profile("old-docks"), "category") == ("Nightlife", 5.069679)
    assert first(atlas.profile("old-docks", period="night"), "category") == ("Nightlife", 6.455113)
    assert first(atlas.search("live jazz"), "id") == ("districts/lantern-quarter", 0.943776)
    assert atlas.similar(at=(44.989, 6.977), radius_m=400)["id"][0] == "districts/old-docks"
    assert atlas.update(places=town.places, quiet=True).regions["places"].sum() == len(town.places)


def test_a_guide_answers_as_it_did():
    guide = placelore.load(FORMAT_1 / "town.guide")
    assert first(guide.recommend("u17", everything=True), "place_id") == ("p924", 5.053457)
    assert guide.recommend(visited=["p4"])["place_id"][0] == "p8"
    assert guide.recommend_regions("u17")["id"][0] == "districts/willow-green"
    assert len(guide.history("u17")) == 5


def test_an_atlas_of_format_2_answers_as_it_did_and_grows(town):
    atlas = placelore.load(FORMAT_2 / "town.atlas")
    assert first(atlas.similar("old-docks"), "id") == ("blocks/b0", 0.884196)
    assert first(atlas.similar("b20", by="trips"), "id") == ("blocks/b8", 0.858385)
    assert atlas.similar("b20", by="income")["id"][0] == "blocks/b40"
    assert first(atlas.profile("old-docks", period="night"), "category") == ("Nightlife", 6.351081)
    assert first(atlas.search("live jazz"), "id") == ("blocks/b43", 0.972559)
    assert first(atlas.similar(at=(44.989, 6.977), radius_m=400), "id") == (
        "districts/old-docks",
        0.962688,
    )
    assert atlas.sites("bar", demand="population", quiet=True)["name"][0].endswith("Old Docks")
    grown = atlas.update(places=town.places, quiet=True).regions
    assert grown.query("layer == 'districts'")["places"].sum() == len(town.places)


def test_a_guide_of_format_2_answers_as_it_did():
    guide = placelore.load(FORMAT_2 / "town.guide")
    assert first(guide.recommend("u17"), "place_id") == ("p924", 4.056808)
    assert first(guide.next("u17", time="2025-06-06 19:30"), "place_id") == ("p632", -1.367142)
    assert first(guide.recommend(visited=["p4"]), "place_id") == ("p8", 7.103785)
    assert guide.recommend_regions("u17")["id"][0] == "blocks/b20"
    assert "u17" not in list(guide.update(forget="u17", quiet=True).users)


def test_an_atlas_of_format_3_answers_as_it_did():
    atlas = placelore.load(FORMAT_3 / "town.atlas")
    assert first(atlas.similar("old-docks"), "id") == ("blocks/b13", 0.927757)
    assert first(atlas.similar("b20", by="trips"), "id") == ("blocks/b32", 0.876534)
    assert first(atlas.profile("old-docks", period="night"), "category") == ("Nightlife", 6.953421)
    assert first(atlas.search("live jazz"), "id") == ("blocks/b43", 0.970471)
    circle = atlas.similar(at=(44.989, 6.977), radius_m=400)
    assert first(circle, "id") == ("districts/old-docks", 0.976584)
    walks = atlas.access("cafe", layer="districts")
    assert (walks["name"][0], walks["beyond"][0]) == ("Orchard Rise", pytest.approx(2339, abs=2))


def test_an_extracts_atlas_of_format_3_keeps_its_streets_and_grows(port_extract):
    """It was updated with a later extract, which lacks one café."""
    atlas = placelore.load(FORMAT_3 / "port.atlas")
    assert atlas.access("cafe")["name"].tolist() == ["Saint-Jean", "Oldtown"]
    assert "Market Square" in atlas.model.corpus.streets.aliases["alias"].tolist()
    grown = atlas.update(places=port_extract, quiet=True)
    assert set(grown.places["name"]) - set(atlas.places["name"]) == {"Business 7"}


def test_a_guide_of_format_3_answers_as_it_did():
    guide = placelore.load(FORMAT_3 / "town.guide")
    assert first(guide.recommend("u17"), "place_id") == ("p924", 4.067077)
    assert first(guide.next("u17", time="2025-06-06 19:30"), "place_id") == ("p960", -1.614793)
    assert first(guide.next("u17"), "place_id") == ("p924", -2.165578)
    assert first(guide.recommend(visited=["p4"]), "place_id") == ("p8", 6.041328)
    tour = guide.tour("u17", start="p4", time="2025-06-07 10:00", hours=3)
    assert tour["place_id"][:3].tolist() == ["p4", "p36", "p80"]


def test_renamed_settings_keep_their_saved_values():
    model = placelore.load(FORMAT_2 / "town.atlas").model
    assert not {"doubt", "chatter_view"} & model.recipe.settings.keys()
    assert model.recipe.settings["smoothing"] == 0.1


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("fixtures/*/*.atlas")))
def test_regions_keep_their_features_and_an_inferred_copy_gets_the_same(path, tmp_path):
    atlas = placelore.load(path)
    features = atlas.vectors()
    saved = saved_features(path)
    assert unexplained(features, saved) < 0.05
    regions = atlas.to_geodataframe()[["id", "geometry"]]
    atlas.save(tmp_path / "again.atlas")
    grown = placelore.load(tmp_path / "again.atlas").infer({"copy": regions}, quiet=True).vectors()
    assert grown.iloc[: len(features)].equals(features)
    assert unexplained(grown.iloc[len(features) :], features.to_numpy()) < 0.02


def unexplained(features, wanted):
    return np.square(features.to_numpy() - wanted).mean(axis=0).sum() / wanted.var(axis=0).sum()


def saved_features(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if "period" not in name]
        (name,) = [name for name in names if name.endswith("features.npy")]
        return np.load(archive.open(name))
