"""``apply``: tiles give what ``embed --grid`` gives, and a run that was stopped goes on."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest

import placelore
from placelore.atlas.tiling import apply, tiles
from placelore.atlas.tiling.folder import claimed

KINDS = ["Bar", "Cafe", "Museum", "Bakery", "Park", "Home (private)", "Apartment Building"]
WORDS = "jazz pizza sunny river music party lunch quiet dance books tennis garden market"


@pytest.fixture(scope="module")
def country(town):
    """The town's places and posts, moved abroad and strung along 200 km of many blocks."""

    def spread(table):
        return table.assign(lat=table["lat"] + 3, lon=9 + (table["lon"] - 7) * 45)

    return spread(town.places), spread(town.posts[::2])


def cells(folder):
    return geopandas.read_parquet(folder).sort_values("id", ignore_index=True)


def awkward_inputs(seed):
    """Two towns and the country between them, with all that reading and the privacy rule act on."""
    random = np.random.default_rng(seed)

    def spots(count):
        town = random.choice([7.0, 8.5], count)
        rural = random.random(count) < 0.15
        lat = 45 + random.random(count) * np.where(rural, 0.2, 0.015)
        lon = np.where(rural, random.uniform(7, 8.5, count), town + random.uniform(0, 0.02, count))
        return pd.DataFrame({"lat": lat, "lon": lon})

    def sayings(count):
        return [" ".join(random.choice(WORDS.split(), 4, replace=False)) for _ in range(count)]

    places = spots(300).assign(category=random.choice(KINDS, 300), name="Spot", closed="false")
    places["place_id"] = [f"p{number}" if number < 270 else "" for number in range(300)]
    places.loc[250:260, "closed"] = "true"
    # Second rows: some make a place a home, some close it, and some are a little way off.
    again = places[:40].assign(category=random.choice(KINDS, 40), lat=places["lat"][:40] + 1e-3)
    again.loc[:5, "closed"] = "true"
    places = pd.concat([places, again, places[-5:]]).sample(frac=1, random_state=seed)

    ids = random.choice([f"p{number}" for number in (*range(30), 255, 999)], 200)
    copies = spots(10).loc[np.repeat(range(10), 3)]
    said = np.repeat([f"{text} rain winter" for text in sayings(10)], 3)
    texts = pd.concat(
        [
            spots(200).sample(700, replace=True, random_state=seed).assign(text=sayings(700)),
            pd.DataFrame({"place_id": ids, "text": sayings(200)}),
            spots(1).loc[[0] * 40].assign(place_id=np.repeat(ids[:10], 4), text=sayings(40)),
            copies.assign(text=said + np.tile(["", " party", " lunch"], 10).astype(object)),
        ]
    )
    authors = random.integers(0, 30, len(texts)).astype(str)
    hours = pd.to_timedelta(random.integers(0, 168, len(texts)), "h")
    texts = texts.assign(
        user_id=np.where(random.random(len(texts)) < seed / 3, authors, ""),
        time=pd.Timestamp("2025-01-06") + hours,
    )
    # A table comes in several files, of which one is of no use and one is given twice.
    return {
        "places": [places[::2], places[1::2], places[:0]],
        "texts": [texts[::2], texts[1::2], texts[::2], texts[:3].assign(text="")],
    }


@pytest.mark.parametrize(
    ("seed", "grid", "tiled"), [(0, "h3:9", True), (1, "h3:10", False), (2, "h3:7", True)]
)
def test_apply_equals_embed_with_a_grid(seed, grid, tiled, tmp_path, monkeypatch):
    inputs = awkward_inputs(seed) | {"grid": grid, "threads": 1, "quiet": True}
    atlas = placelore.embed(**inputs, samples=2000, dim=8)
    own = atlas.regions.set_index("id").query("evidence > 0")
    if tiled:
        monkeypatch.setattr(tiles, "MAX_ROWS", 1000)
    written = atlas.apply(**inputs, output=tmp_path)
    assert (written["tile"].nunique() > 1) == tiled
    found = cells(tmp_path).set_index("id")
    counts = ["places", "texts", "thin"]
    assert found[counts].to_dict("index") == own[counts].to_dict("index")
    vectors = atlas.vectors().loc[own.index]
    np.testing.assert_allclose(found.loc[own.index, vectors.columns], vectors, atol=2e-3)


def test_one_id_at_two_far_places_is_refused(atlas, tmp_path):
    places = pd.DataFrame({"place_id": "a", "lat": [45.0, 48.0], "lon": 7.0, "category": "Bar"})
    with pytest.raises(placelore.InputError, match="also that of a place elsewhere"):
        atlas.apply(places, output=tmp_path, quiet=True)


def test_sparse_texts_near_copies_and_a_homes_second_row_get_no_cell(atlas, tmp_path):
    places = pd.DataFrame(
        {
            "place_id": ["bar", "ours", "ours"],
            "lat": [50.0, 50.3, 50.3],
            "lon": 9.0,
            "category": ["Bar", "Building", "Home (private)"],
        }
    )
    said = "live jazz beer cocktails exam sale"
    copies = pd.DataFrame({"lat": 50.6, "text": [said, f"{said} pizza", f"{said} coffee"]})
    sparse = pd.DataFrame({"lat": 51 + np.arange(6) / 40, "text": said.split()})
    texts = pd.concat([copies, sparse]).assign(lon=9.0)
    atlas.apply(places, texts, grid="h3:11", output=tmp_path / "a", quiet=True)
    [row] = cells(tmp_path / "a").to_dict("records")
    assert row["lat"] == pytest.approx(50, abs=0.01) and row["Nightlife"] > 1 > row["Food"]
    with pytest.raises(placelore.InputError, match="coarser --grid"):
        atlas.apply(texts=texts, output=tmp_path / "b", quiet=True)


def test_a_tile_that_is_gone_or_cut_short_is_made_again(atlas, town, tmp_path):
    def run():
        return atlas.apply(town.places[::20], output=tmp_path, quiet=True)

    first = run()
    file = Path(first["file"][0])
    whole = file.read_bytes()
    others = [tmp_path / name for name in ("mine.parquet", ".mine.parquet", "notes.txt")]
    for other in others:
        other.write_text("mine")
    for damage in (file.unlink, lambda: file.write_bytes(whole[:100])):
        damage()
        assert run().equals(first) and file.read_bytes() == whole
    assert [other.read_text() for other in others] == ["mine"] * 3


def test_a_run_goes_on_once_a_bad_row_is_corrected(atlas, town, tmp_path):
    file = tmp_path / "places.csv"
    good = town.places[::20].to_csv(index=False)
    file.write_text(good + "too,many" + ",cells" * 20 + "\n")
    with pytest.raises(placelore.InputError, match=r"places\.csv"):
        atlas.apply(file, output=tmp_path / "cells", quiet=True)
    file.write_text(good)
    assert atlas.apply(file, output=tmp_path / "cells", quiet=True)["cells"].sum() > 50


def test_two_runs_do_not_share_a_folder(atlas, town, tmp_path):
    with claimed(tmp_path, "first"), pytest.raises(placelore.InputError, match="Another run"):
        atlas.apply(town.places, output=tmp_path, quiet=True)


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
    lost = min(tmp_path.glob("*.parquet"))
    lost.unlink()
    done[:] = [one for one in done if not lost.name.startswith(one[0])]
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
