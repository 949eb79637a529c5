"""What must not depend on the format, the order of rows or the CRS."""

import csv
from unittest.mock import patch

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from placelore import outputs
from placelore.errors import InputError
from placelore.inputs.formats import delimited
from placelore.inputs.formats.headings import Search
from placelore.inputs.formats.sheets import USABLE
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.inputs.tables.texts import read_texts
from placelore.inputs.tables.visits import read_visits
from placelore.spatial import adjacency, join

seeded = settings(derandomize=True, deadline=None, max_examples=40)
awkward = (
    st.text(st.sampled_from("'=+-@\",;|\\/# \t07aé😀"), min_size=1, max_size=6)
    .map(str.strip)
    .filter(bool)
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@seeded
@given(st.lists(awkward, min_size=1, max_size=8), st.sampled_from(outputs.TABLE_SUFFIXES))
def test_ids_survive_an_export(folder, ids, suffix):
    outputs.write_table(
        pd.DataFrame({"user_id": ids, "place_id": ids[::-1]}), folder / f"visits{suffix}"
    )
    visits = read_visits(folder / f"visits{suffix}", ReadOptions())
    assert (visits["user_id"].tolist(), visits["place_id"].tolist()) == (ids, ids[::-1])


@seeded
@given(
    st.lists(st.text(st.sampled_from('ab ,;"\n\r😀'), max_size=8), min_size=1),
    st.sampled_from(",;\t"),
)
def test_every_text_is_used_or_counted(folder, texts, separator):
    texts = [*texts, "last"]
    frame = pd.DataFrame({"lat": 1.5, "text": texts, "lon": 2.5})
    frame.to_csv(folder / "texts.csv", sep=separator, index=False, lineterminator="\r\n")
    options = ReadOptions()
    read = pd.concat(read_texts(folder / "texts.csv", options))["text"].tolist()
    assert read == [text.strip() for text in texts if text.strip()]
    assert (options.reports[0].read, options.reports[0].used) == (len(texts), len(read))


@settings(seeded, max_examples=150)
@given(
    st.lists(
        st.text(st.sampled_from('0123 .,-+e%:/"TZ°Nnaf\0٣'), max_size=9), min_size=3, max_size=3
    )
)
def test_any_cells_give_rows_or_a_message(folder, cells):
    (folder / "fuzz.csv").write_text(
        "text,lat,lon,time\nx,1,2,\ny,{},{},{}\n".format(*cells), encoding="utf-8"
    )
    try:
        texts = pd.concat(read_texts(folder / "fuzz.csv", ReadOptions()))
    except InputError as error:
        assert "fuzz.csv" in str(error)
    else:
        assert texts["lat"].abs().max() <= 90


def graph(regions, places):
    regions, places = read_regions(regions, ReadOptions()), read_places(places, ReadOptions())
    ids, names = regions["id"].to_numpy(), places["place_id"].to_numpy()
    i, j = join.points_in(
        places["lat"], places["lon"], regions["geometry"], regions["layer"]
    ).nonzero()
    a, b = adjacency.neighbours(regions["geometry"]).nonzero()
    return set(zip(names[i], ids[j], strict=True)), set(zip(ids[a], ids[b], strict=True))


@settings(seeded, max_examples=12)
@given(
    st.integers(0, 2**32),
    st.sampled_from([(40.7, -74, 2263), (60.2, 25, 3067), (-17, 179.98, 3460), (45, 7, 4258)]),
)
def test_row_order_and_crs_do_not_change_the_graph(seed, city):
    lat, lon, crs = city
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 0.04, (100, 2)) + np.array([lon, lat])
    frame = shapely.box(lon, lat, lon + 0.04, lat + 0.04)
    cells = shapely.intersection(
        shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(xy[:9]))), frame
    )
    regions = gpd.GeoDataFrame({"code": list("abcdefghi")}, geometry=cells, crs=4326)
    places = gpd.GeoDataFrame({"id": range(100)}, geometry=shapely.points(xy), crs=4326)
    inside, touching = graph(regions, places)
    assert len(inside) == 100
    changed = [table.sample(frac=1, random_state=rng).to_crs(crs) for table in (regions, places)]
    assert graph(*changed) == (inside, touching)


@seeded
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "é", '"', ",", "\n", "\r\n", "\r"])).map("".join),
        min_size=1,
        max_size=9,
    ),
    st.integers(1, 60),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_blocks_may_end_anywhere(folder, cells, size, ending, encoding):
    """Cells and their line numbers are those of Python's own parser."""
    path = folder / "blocks.csv"
    with path.open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [("n", "t"), *enumerate(cells)]
        )
    with path.open(encoding=encoding, newline="") as stream:
        reader = csv.reader(stream)
        starts = [reader.line_num + 1 for _ in reader][:-1]
    with patch.object(delimited, "_BLOCK_LETTERS", size):
        batches = list(delimited.from_delimited(path, Search(lambda header: USABLE)).batches([1]))
    assert [cell for _, (column,) in batches for cell in column.to_pylist()] == cells
    assert [number for numbers, _ in batches for number in numbers] == starts
