"""What opened and closed: ``changes --since``, and an update with a newer extract."""

import re

import numpy as np
import pandas as pd
import pytest
from extracts import port_xml

import placelore
from placelore.atlas.changes import chance
from placelore.atlas.changes.pairing import paired
from placelore.errors import InputError
from placelore.web.server import app


@pytest.fixture(scope="module")
def dates(town, embed, atlas):
    """The town at two dates. A third more is mapped everywhere, and one district has changed."""
    random = np.random.default_rng(0)
    places = town.places
    district = atlas.memberships()
    planted = places["place_id"].isin(district.query("region_id == 'districts/old-docks'").place_id)
    fate = random.random(len(places))
    is_new = (random.random(len(places)) < 0.25) | (planted & (fate < 0.25))
    is_closed = ~is_new & ((random.random(len(places)) < 0.03) | (planted & (fate > 0.75)))
    later = places[~is_closed].copy()
    # Ids that are only row numbers say nothing, and some places are drawn a little elsewhere.
    later["place_id"] = [f"p{row}" for row in range(len(later))]
    later.loc[later.index[::7], "lat"] += 0.0002
    return embed(places=places[~is_new], texts=None), embed(places=later, texts=None)


def test_the_planted_district_is_first_and_more_mapping_is_no_boom(dates):
    earlier, later = dates
    table = later.changes(earlier)
    assert table["id"][0] == "districts/old-docks"
    assert table["changed"].tolist() == [True] + [False] * (len(table) - 1)
    others = table[1:]
    assert others["opened"].sum() == pytest.approx(others["expected_opened"].sum(), rel=0.15)
    assert others["closed"].sum() < 0.05 * others["before"].sum()
    assert not later.changes(later)[["opened", "closed", "excess"]].to_numpy().any()


def test_the_places_add_up_to_the_regions_in_every_form(dates, cli, tmp_path):
    earlier, later = dates
    earlier.save(tmp_path / "a.atlas")
    later.save(tmp_path / "b.atlas")
    first = later.changes(tmp_path / "a.atlas", geometry=True).iloc[0]
    assert first.geometry.area > 0
    arguments = [
        "changes",
        tmp_path / "b.atlas",
        "--since",
        tmp_path / "a.atlas",
        "--kind",
        "place",
    ]
    assert cli(*arguments, "-o", tmp_path / "places.csv")[0] == 0
    places = pd.read_csv(tmp_path / "places.csv").query("region == @first.id")
    assert places["event"].value_counts().to_dict() == first[["opened", "closed"]].to_dict()
    assert sum(map(int, re.findall(r"\d+", first["closures"]))) == first["closed"]
    assert not places["category"].str.contains("Home").any()
    with pytest.raises(InputError, match="--since"):
        later.changes(kind="place")


def test_a_server_can_be_given_the_earlier_atlas(dates, monkeypatch):
    served = []
    monkeypatch.setattr(app, "create_app", lambda models, *others: served.extend(models))
    monkeypatch.setattr(app, "run", lambda *arguments: None)
    earlier, later = dates
    placelore.serve(later, since=earlier)
    pd.testing.assert_frame_equal(served[0].changes(), later.changes(earlier))


def test_only_ground_that_both_cover_is_compared(town, embed, dates):
    west = embed(places=town.places[town.places["lon"] < 7.0], texts=None)
    table = dates[0].changes(west)
    assert 0 < len(table) < len(town.districts) and table["opened"].sum() <= 5
    assert "only one date covers" in table.attrs["notes"][1]
    elsewhere = placelore.embed(
        places=town.places.head(200).assign(lat=lambda t: t.lat + 1), quiet=True
    )
    with pytest.raises(InputError, match="no ground in common"):
        west.changes(elsewhere)


def place(place_id, name, kind, group, metres=0):
    row = {"place_id": place_id, "name": name, "kind": kind, "group": group}
    return pd.DataFrame([row | {"lat": 45 + metres / 111_200, "lon": 7.0}])


@pytest.mark.parametrize(
    ("later", "is_same"),
    [
        (place("n1", "Luna", "Restaurant", "Food"), True),
        (place("w9", "Restaurante SOL", "Pizzeria", "Food", 60), True),
        (place("n1", "Sol", "Bar", "Nightlife", 400), True),
        (place("new", "Luna", "Restaurant", "Food", 2), True),
        (place("w9", "", "Restaurant", "Food", 30), True),
        (place("n1", "Luna", "Pharmacy", "Shops & Services"), False),
        (place("n2", "Luna", "Restaurant", "Food", 25), False),
        (place("n2", "Sol", "Restaurant", "Food", 900), False),
        (place("n1", "Luna", "Restaurant", "Food", 900), False),
    ],
)
def test_a_place_that_was_redrawn_or_renamed_has_not_opened(later, is_same):
    found = paired(place("n1", "Sol", "Restaurant", "Food"), later)
    assert (found.earlier[0], found.later[0]) == (is_same, is_same)


def test_chance_alone_seldom_has_a_region_called_changed():
    random = np.random.default_rng(1)
    calls = 0
    for _ in range(40):
        places = random.integers(0, 60, (50, 4))
        # Mappers work in bursts, so the regions differ more than binomial counts do.
        opened = random.binomial(places, random.beta(20, 60, (50, 1)))
        openings = chance.Counts(places, opened, places * 0.25)
        closures = chance.Counts(places, random.binomial(places, 0.05), places * 0.05)
        calls += chance.discoveries(chance.p_values(openings, closures)).any()
    assert calls <= 4


def without(xml, pattern):
    """The extract without the nodes whose line has a pattern."""
    lines = xml.split("\n")
    return "\n".join(
        one for one in lines if not (one.startswith("<node") and re.search(pattern, one))
    )


def updated(atlas, xml, folder):
    (folder / "newer.osm").write_text(xml, "utf-8")
    return atlas.update(places=folder / "newer.osm", quiet=True)


def test_a_newer_extract_replaces_the_older_ones_places_and_no_others(port_extract, tmp_path):
    own = pd.DataFrame({"place_id": ["r5"], "lat": 0.0071, "lon": 10.0071, "category": "bakery"})
    placelore.embed(places=[port_extract, own], quiet=True).save(tmp_path / "port.atlas")
    atlas = placelore.Atlas.load(tmp_path / "port.atlas")
    later = updated(atlas, without(port_xml(), r'Business 7\d"'), tmp_path)
    gone = set(atlas.places["name"]) - set(later.places["name"])
    assert gone == {f"Business {number}" for number in range(70, 80)}
    assert "r5" in later.places["place_id"].tolist()
    later.save(tmp_path / "later.atlas")
    table = placelore.Atlas.load(tmp_path / "later.atlas").changes()
    assert table["closed"].sum() == 10 and table["closures"][0].startswith("bar ")
    assert table["closed"].tolist() == later.changes(atlas)["closed"].tolist()


def test_atlases_the_wrong_way_round_are_noticed(port_atlas, tmp_path):
    (tmp_path / "older.osm").write_text(without(port_xml(), r'Business 1[67]\d"'), "utf-8")
    older = placelore.embed(places=tmp_path / "older.osm", samples=0, quiet=True)
    assert "wrong way round" in " ".join(older.changes(port_atlas).attrs["notes"])
    assert "wrong way round" not in " ".join(port_atlas.changes(older).attrs["notes"])


def test_a_filtered_or_an_older_extract_takes_nothing_out(port_atlas, tmp_path):
    only_cafes = without(port_xml(), 'v="(bar|books|it)"')
    older = without(port_xml(), r'Business 1[67]\d"')  # Those have the highest ids.
    for xml, reason in [(only_cafes, "only some sorts"), (older, "older than they are")]:
        later = updated(port_atlas, xml, tmp_path)
        assert len(later.places) == len(port_atlas.places)
        assert later.info()["value"].str.contains(reason).any()


def test_monaco_loses_what_vanished_and_france_keeps_its_own(shared_data):
    folder = shared_data / "cities" / "monaco"
    earlier = placelore.embed(places=folder / "monaco-2016.osm.pbf", quiet=True)
    later = earlier.update(places=folder / "monaco-2023.osm.pbf", quiet=True)
    names = set(later.places["name"])
    assert not {"Le Sporting", "Black Legend", "Balmoral"} & names
    in_france = earlier.places.query("lat > 43.7445 and lon < 7.425")
    assert len(in_france) > 20 and in_france["place_id"].isin(later.places["place_id"]).all()
    assert later.changes()["name"][0] == "Larvotto"
