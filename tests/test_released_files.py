"""Files that a release saved. Never make them again: a new format version gets a new folder."""

from pathlib import Path

import pytest

import placelore

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def first(table, column):
    return table[column][0], pytest.approx(table["score"][0], abs=1e-3)


@pytest.mark.parametrize("name", ["town.atlas", "town.guide"])
def test_every_part_opens_and_saves_again(name, tmp_path):
    model = placelore.load(FORMAT_1 / name)
    model.save(tmp_path / name)
    assert placelore.load(tmp_path / name).vectors("place").equals(model.vectors("place"))
    assert len(model.places) == 578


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
    assert first(guide.recommend("u17", everything=True), "place_id") == ("p924", 5.025725)
    assert guide.recommend(visited=["p4"])["place_id"][0] == "p8"
    assert guide.recommend_regions("u17")["id"][0] == "districts/ledger-row"
    assert len(guide.history("u17")) == 5
