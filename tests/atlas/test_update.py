"""An update gives the same atlas in any order of files, and takes things out."""

import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe


@pytest.fixture(scope="module")
def small(embed, town):
    return embed(places=town.places[::10], texts=town.posts[::10], samples=2000, dim=8)


def place(name="Kombuchery", **columns):
    return pd.DataFrame(
        [{"place_id": "new", "name": name, "category": "Bar", "lat": 45.0, "lon": 7.0} | columns]
    )


def texts_in(atlas):
    return atlas.model.corpus.cells["texts"].sum()


def test_reviews_count_once_their_place_has_come(small):
    reviews = pd.DataFrame(
        {
            "place_id": ["new"] * 3 + ["p0"] * 3,
            "text": ["scoby jazz", "scoby exam", "scoby sale"] * 2,
        }
    )
    early = small.update(texts=reviews, quiet=True)
    together = early.update(places=place(), texts=reviews, quiet=True)
    in_turn = early.update(places=place(), quiet=True).update(texts=reviews, quiet=True)
    for atlas in (together, in_turn, in_turn.update(texts=reviews, quiet=True)):
        assert (texts_in(early), texts_in(atlas)) == (texts_in(small) + 3, texts_in(small) + 6)
        assert set(atlas.search("scoby", 2, kind="place")["id"]) == {"new", "p0"}


def test_visits_count_once_their_place_has_come(small):
    visits = pd.DataFrame({"user_id": list("abcabc"), "place_id": ["new"] * 3 + ["p0"] * 3})
    atlas = small.update(visits=visits, quiet=True).update(
        places=place(), visits=visits, quiet=True
    )
    weights = atlas.update(visits=visits, quiet=True).model.embedding.encoder.edges.places[:, -1]
    assert weights[weights > 0].tolist() == [3, 3]


def test_the_last_file_of_places_has_the_last_word(small):
    atlas = small
    for name in ("Alpha", "Beta", "Alpha"):
        atlas = atlas.update(places=place(name), quiet=True)
    assert atlas.places.set_index("place_id")["name"]["new"] == "Alpha"
    assert "beta" not in atlas.vectors("word").index
    assert atlas.update(places=place("Alpha"), quiet=True).changes().empty


def test_ten_updates_give_much_the_atlas_of_one(small, town):
    more, stepwise = town.posts[5::10][:1000], small
    for at in range(10):
        stepwise = stepwise.update(texts=more[at::10], quiet=True)
    at_once = small.update(texts=more, quiet=True)
    np.testing.assert_allclose(stepwise.regions["texts"], at_once.regions["texts"], rtol=0.15)
    assert (
        stepwise.vectors(space="shared").corrwith(at_once.vectors(space="shared"), axis=1).median()
        > 0.95
    )
    scores = [
        one.profile(explain=False).set_index(["id", "category"])["score"]
        for one in (stepwise, at_once)
    ]
    assert scores[0].corr(scores[1]) > 0.98


def test_remove_takes_out_places_homes_and_regions(small, saved_text, tmp_path, cli):
    grown = small.update(
        places=pd.concat([place(), place(place_id="ours", category="Home")]), quiet=True
    )
    grown.save(tmp_path / "a.atlas")
    assert (
        cli(
            "update",
            tmp_path / "a.atlas",
            "--remove",
            "new,ours,old-docks",
            "-o",
            tmp_path / "b.atlas",
        )[0]
        == 0
    )
    atlas = placelore.load(tmp_path / "b.atlas")
    assert atlas.model.corpus.places.equals(small.model.corpus.places)
    assert atlas.regions["id"].tolist() == [
        name for name in small.regions["id"] if name != "districts/old-docks"
    ]
    assert "kombuchery" not in saved_text(atlas)
    assert atlas.search("cocktails", 1)["id"][0] == "districts/lantern-quarter"


def test_nothing_is_removed_on_a_guess(small):
    with pytest.raises(placelore.UnknownIdError, match="no place or region 'old-dock'"):
        small.update(remove="old-dock", quiet=True)
    with pytest.raises(placelore.InputError, match="districts/exchange, place:exchange"):
        small.update(places=place(place_id="exchange"), quiet=True).update(
            remove=["exchange"], quiet=True
        )
    with pytest.raises(placelore.InputError, match="empty"):
        small.update(remove=small.regions["id"], quiet=True)


def test_changes_are_of_the_regions_that_gained_something(small, town):
    spot = town.places.query("category == 'Pub'")[["lat", "lon"]].iloc[0]
    news = pd.DataFrame({"text": ["new kombucha bar", "kombucha tasting", "more kombucha"], **spot})
    changes = small.update(texts=news, quiet=True).changes()
    assert len(changes) == 1 and "kombucha" in changes["words"][0]


def test_a_home_far_from_others_lays_no_cell(town):
    places = town.places[::20]
    lone = place(category="Home", lat=45.2, lon=7.3)
    grids = [
        placelore.embed(places=one, grid="h3:9", samples=0, quiet=True)
        for one in (places, pd.concat([places, lone]))
    ]
    assert grids[0].regions["id"].equals(grids[1].regions["id"])


def ids_in(atlas):
    return set(atlas.places["place_id"])


def test_closed_places_go_and_stay_gone_until_said_to_be_open(small, tmp_path):
    both = pd.concat([place(), place(place_id="ours", category="Home")])
    grown = small.update(places=both, quiet=True)
    for closing in (both.assign(closed=True), both[["place_id"]].assign(is_open=0)):
        atlas = grown.update(places=closing, quiet=True)
        assert atlas.model.corpus.places.equals(small.model.corpus.places)
        assert "2 that have closed are taken out" in atlas.info()["value"].iloc[-1]

    atlas.save(tmp_path / "a.atlas")
    atlas = placelore.load(tmp_path / "a.atlas")
    assert "new" not in ids_in(atlas.update(places=place(closed=""), quiet=True))
    reopened = atlas.update(places=place(closed="no"), quiet=True)
    assert "new" in ids_in(reopened.update(places=place(closed=""), quiet=True))


def test_places_and_homes_without_ids_close_too(small):
    places = pd.concat([place(), *(place(f"Flat {n}", category="Home") for n in range(4))])
    places = places.drop(columns="place_id")
    atlas = small.update(places=places, quiet=True)
    atlas = atlas.update(places=places.assign(closed=[1, 1, 0, 0, 0]), quiet=True)
    assert len(atlas.model.corpus.places) == len(small.model.corpus.places) + 3


def test_homes_without_ids_add_up_across_updates(small):
    homes = pd.concat([place(f"Flat {n}", category="Home") for n in range(4)])
    first, second = (
        pd.concat([place(name), homes.assign(lon=lon)]).drop(columns="place_id")
        for name, lon in (("Alpha", 7.0), ("Beta", 7.00001))
    )
    atlas = small.update(places=first, quiet=True).update(places=second, quiet=True)
    atlas = atlas.update(places=second, quiet=True)
    assert len(atlas.model.corpus.places) == len(small.model.corpus.places) + 10


def test_reviews_do_not_count_again_when_their_place_reopens(small):
    reviews = pd.DataFrame({"place_id": ["p0"] * 3 + ["nowhere"]})
    reviews["text"] = ["scoby jazz", "scoby exam", "scoby sale", "scoby"]
    own = small.places.query("place_id == 'p0'")[["place_id", "lat", "lon", "name", "category"]]
    atlas = small.update(texts=reviews, quiet=True).update(places=own.assign(closed=1), quiet=True)
    atlas = atlas.update(places=own.assign(closed=0), texts=reviews, quiet=True)
    assert texts_in(atlas) == texts_in(small) + 3


def test_ids_that_are_used_again_elsewhere_are_refused(small, town):
    others = town.places[::10].assign(lon=lambda table: table["lon"] + 0.02, name="Other")
    with pytest.raises(placelore.InputError, match="id of another place elsewhere"):
        small.update(places=others, quiet=True)
    circles = town.districts[["id"]].assign(lat=46.0, lon=8.0, radius_m=100)
    with pytest.raises(placelore.InputError, match="id of another region elsewhere"):
        small.update(regions={"districts": circles}, quiet=True)


def test_a_removed_cell_of_the_grid_stays_removed(town):
    atlas = placelore.embed(places=town.places[::20], grid="h3:8", samples=0, quiet=True)
    cell = atlas.regions.nlargest(1, "places")["id"].item()
    later = atlas.update(remove=cell, quiet=True).update(places=town.places[1::20], quiet=True)
    assert cell not in set(later.regions["id"])


def test_an_account_of_no_rows_has_only_its_notes():
    options = ReadOptions()
    options.note("attributes", "rates: rent")
    assert describe(options.summary()) == "attributes: rates: rent"
