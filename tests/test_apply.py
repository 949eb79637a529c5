"""``apply``: tiles give what one untiled run gives, and a run that was stopped goes on."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.atlas.tiling import apply, tiles


@pytest.fixture(scope="module")
def country(town):
    """The town's places and posts, moved abroad and strung along 200 km, so that they cross many blocks."""

    def spread(table):
        return table.assign(lat=table["lat"] + 3, lon=9 + (table["lon"] - 7) * 45)

    return spread(town.places), spread(town.posts[::2])


def cells(folder):
    return geopandas.read_parquet(folder).sort_values("id", ignore_index=True)


@pytest.fixture(scope="module")
def untiled(atlas, country, tmp_path_factory):
    folder = tmp_path_factory.mktemp("untiled")
    assert len(atlas.apply(*country, grid="h3:8", output=folder, quiet=True)) == 1
    return cells(folder)


def test_tiles_equal_an_untiled_run_though_the_run_was_stopped(
    atlas, country, untiled, tmp_path, monkeypatch
):
    describe, done = apply._describe, []

    def counted(run, tile):
        if len(done) == 3 and not counted.resumed:
            raise KeyboardInterrupt
        done.append((tile.name, tile.runs["rows"].sum()))
        return describe(run, tile)

    monkeypatch.setattr(tiles, "MAX_ROWS", sum(map(len, country)) * 3 // 5)
    monkeypatch.setattr(apply, "_describe", counted)
    counted.resumed = False
    with pytest.raises(KeyboardInterrupt):
        atlas.apply(*country, grid="h3:8", output=tmp_path, quiet=True)
    assert (tmp_path / "_work").stat().st_mode & 0o077 == 0
    counted.resumed = True
    written = atlas.apply(*country, grid="h3:8", output=tmp_path, quiet=True)
    assert len(done) == len(set(done)) and len(written) > 2 and not (tmp_path / "_work").exists()
    assert max(rows for _, rows in done) < sum(map(len, country))
    pd.testing.assert_frame_equal(cells(tmp_path).to_wkb(), untiled.to_wkb(), atol=1e-5)
    assert atlas.apply(*country, grid="h3:8", output=tmp_path, quiet=True).equals(written)
    with pytest.raises(placelore.InputError, match="tiles of another"):
        atlas.apply(*country, grid="h3:9", output=tmp_path, quiet=True)


def test_a_crowded_tile_is_split():
    import h3.api.basic_int as h3

    blocks = np.array(h3.cell_to_children(h3.latlng_to_cell(48, 9, 2), 5), np.uint64)
    runs = pd.DataFrame({"block": blocks, "file": "a", "start": 0, "rows": 5000})
    planned = list(tiles.tiles(runs, 18))
    assert max(tile.runs["rows"].sum() for tile in planned) <= tiles.MAX_ROWS
    owned = [block for tile in planned for block in tile.blocks.tolist()]
    assert len(owned) == len(set(owned)) and set(blocks.tolist()) <= set(owned)


def test_cells_of_the_atlases_own_ground_are_as_it_describes_them(cli, town_dir, tmp_path):
    inputs = ("--places", town_dir / "places.csv", "--grid", "h3:9")
    streets = ("--streets", town_dir / "streets.osm")
    assert cli("embed", *inputs, *streets, "-o", tmp_path / "a.atlas")[0] == 0
    assert cli("apply", tmp_path / "a.atlas", *inputs, "-o", tmp_path / "out")[0] == 0
    found, atlas = cells(tmp_path / "out").set_index("id"), placelore.load(tmp_path / "a.atlas")
    own = atlas.vectors().loc[found.index]
    agreement = [
        np.corrcoef(one, other)[0, 1]
        for one, other in zip(own.values, found[own.columns].values, strict=True)
    ]
    assert np.median(agreement) > 0.999 and set(found.geom_type) == {"Polygon"}
    status, _, err = cli("apply", tmp_path / "a.atlas", *inputs, "-o", tmp_path)
    assert status == 2 and "holds other files" in err


def test_a_lone_home_or_text_gets_no_cell(atlas, town, tmp_path):
    places = pd.DataFrame({"lat": [50.0, 50.3], "lon": 9.0, "category": ["Bar", "Home (private)"]})
    texts = pd.DataFrame({"lat": [50.6], "lon": 9.0, "text": "live jazz"})
    atlas.apply(places, texts, output=tmp_path, quiet=True)
    [row] = cells(tmp_path).to_dict("records")
    assert row["lat"] == pytest.approx(50, abs=0.01) and row["Nightlife"] > 1 > row["Food"]


def test_ground_that_lacks_the_atlases_trips_and_attributes_is_refused(town, town_dir, tmp_path):
    inputs = {
        "regions": town_dir / "blocks.geojson",
        "places": town.places,
        "trips": town_dir / "trips.csv",
        "attributes": town_dir / "population.csv",
        "visits": town.visits,
    }
    rich = placelore.embed(**inputs, grid="h3:8", samples=2000, dim=8, quiet=True)
    abroad = town.places.assign(lat=town.places["lat"] + 3)
    with pytest.raises(placelore.UnsupportedError, match="attributes and trips and visits"):
        rich.apply(abroad, output=tmp_path, quiet=True)
    rich.apply(town.places, grid="h3:8", output=tmp_path, quiet=True)
    found = cells(tmp_path).set_index("id")
    own = rich.vectors().loc[found.index]
    np.testing.assert_allclose(found[own.columns], own, atol=0.02)


def test_an_atlas_of_format_1(town, tmp_path):
    atlas = placelore.load(Path(__file__).parent / "fixtures/format-1/town.atlas")
    atlas.apply(town.places.assign(lat=town.places["lat"] + 3)[::5], output=tmp_path, quiet=True)
    assert np.isfinite(cells(tmp_path)[atlas.vectors().columns]).all(axis=None)
