"""Streets as an input of an atlas and a guide, and the names of grid cells."""

import re

import h3
import pandas as pd
import pytest
from extracts import at

import placelore


def name_at(atlas, x, y):
    return atlas.regions.set_index("id")["name"][f"h3/{h3.latlng_to_cell(*at(x, y), 9)}"]


def test_the_extract_of_the_places_is_the_street_map_and_names_the_cells(port_atlas, tmp_path):
    assert name_at(port_atlas, 3.5, 9.5) == "Tori, Oldtown" and name_at(
        port_atlas, 12, 17
    ).endswith(", Saint-Jean")
    assert not port_atlas.regions["name"].str.contains("Business|Secret").any()
    port_atlas.save(tmp_path / "port.atlas")
    saved = placelore.load(tmp_path / "port.atlas").model.corpus.streets
    assert saved.shapes.equals(port_atlas.model.corpus.streets.shapes) and saved.network.metres.nnz


def test_without_streets_a_cell_is_named_by_a_landmark_and_its_district(port_extract):
    rows = [(f"Joe's {i}", "Laundry", *at(2 + i % 10, 2 + i // 10)) for i in range(100)]
    rows += [("City Museum", "Museum", *at(4.5, 4.5)), ("Eastside", "Neighborhood", *at(9, 9))]
    rows += [("Fireworks 2024", "Park", *at(9, 3)), ("Chez Nous", "Home (private)", *at(3, 9))]
    places = (
        pd.DataFrame(rows, columns=["name", "category", "lat", "lon"])
        .rename_axis("place_id")
        .reset_index()
    )
    atlas = placelore.embed(places=places, grid="h3:9", method="counts", quiet=True)
    assert name_at(atlas, 4.5, 4.5) == "City Museum, Eastside"
    assert not atlas.regions["name"].str.contains("Joe|Fireworks|Chez").any()
    assert " km north-east of City Museum" in name_at(atlas, 10, 10)

    mapped = placelore.embed(
        places=places, streets=port_extract, grid="h3:9", method="counts", quiet=True
    )
    assert name_at(mapped, 3.5, 9.5) == "Tori, Oldtown"


def test_an_update_keeps_the_streets_unless_it_brings_new_ones(port_atlas, port_extract, tmp_path):
    (tmp_path / "new.osm").write_text(
        port_extract.read_text("utf-8").replace("Oldtown", "Newtown"), "utf-8"
    )
    more = pd.DataFrame([["new", "Bar", *at(3, 3)]], columns=["place_id", "category", "lat", "lon"])
    assert name_at(port_atlas.update(places=more, quiet=True), 3.5, 9.5) == "Tori, Oldtown"
    assert (
        name_at(port_atlas.update(streets=tmp_path / "new.osm", quiet=True), 3.5, 9.5)
        == "Tori, Newtown"
    )
    with pytest.raises(placelore.InputError, match="not an OpenStreetMap extract"):
        port_atlas.update(streets=more, quiet=True)


def test_the_streets_of_a_second_town_join_the_first(port_atlas, port_extract, tmp_path):
    moved = re.sub(r"""lon=(["'])10\.""", r"lon=\g<1>11.", port_extract.read_text("utf-8"))
    moved = re.sub(r"""\b(id|ref)=(["'])""", r"\1=\g<2>9", moved)
    (tmp_path / "far.osm").write_text(moved, "utf-8")
    before = port_atlas.model.corpus.streets
    streets = port_atlas.update(places=tmp_path / "far.osm", quiet=True).model.corpus.streets
    assert [int(raster.box[2]) for raster in streets.rasters] == [10, 11]
    assert streets.network.metres.sum() == pytest.approx(2 * before.network.metres.sum(), rel=0.01)
    assert len(streets.labels) == 2 * len(before.labels)
    assert set(streets.aliases["alias"]) == set(before.aliases["alias"]) != set()


def test_helsinki(shared_data):
    atlas = placelore.embed(
        places=shared_data / "osm" / "Helsinki.osm.pbf", grid="h3:10", method="counts", quiet=True
    )
    names = atlas.regions.set_index("id")["name"]
    spots = [(60.1695, 24.9526), (60.1683, 24.9421)]
    found = [names[f"h3/{h3.latlng_to_cell(*spot, 10)}"] for spot in spots]
    assert (
        found[0].startswith("Senaatintori")
        and found[0].endswith("Kruununhaka")
        and "Stockmann" in found[1]
    )
