import h3.api.basic_int as h3
import numpy as np
import pytest

from placelore.errors import InputError
from placelore.spatial import grid, join, shapes


def town(count, spread, lat=45.0, lon=7.0):
    y, x = np.random.default_rng(0).uniform(-spread, spread, (2, count))
    return lat + y, (lon + x + 180) % 360 - 180


def test_parents_agree_with_h3():
    cells = grid.cells_of(*town(50, 40), 11)
    for resolution in range(12):
        assert grid.parents(cells, resolution).tolist() == [
            h3.cell_to_parent(c, resolution) for c in cells.tolist()
        ]
    assert (grid.parents(cells, 13) == cells).all()


def test_cells_and_their_centres():
    cells = grid.cells_of([45, np.nan, 45, 46], [7, 7, 7, 8], 9)
    assert cells.tolist() == [
        h3.latlng_to_cell(45, 7, 9),
        0,
        h3.latlng_to_cell(45, 7, 9),
        h3.latlng_to_cell(46, 8, 9),
    ]
    assert (grid.cells_of(*grid.cell_centres(cells[2:]), 9) == cells[2:]).all()


def test_resolution_follows_density_not_extent():
    dense, sparse = town(2000, 0.007), town(2000, 0.06)
    assert (grid.choose_resolution(*dense), grid.choose_resolution(*sparse)) == (10, 7)
    two_cities_and_strays = np.hstack([dense, town(2000, 0.007, -33, 151), town(20, 40)])
    assert grid.choose_resolution(*two_cities_and_strays) == 10


@pytest.mark.parametrize("middle", [(45, 7), (-17, 180)])
@pytest.mark.parametrize("resolution", [7, 9, 10])
def test_cover_holds_every_point_once(middle, resolution):
    lat, lon = town(500, 0.015, *middle)
    cells = grid.cover(lat, lon, resolution)
    assert (join.points_in(lat, lon, cells["geometry"], ["h3"] * len(cells)).sum(axis=1) == 1).all()
    assert shapes.area_km2(cells["geometry"]) == pytest.approx(
        list(map(h3.cell_area, cells["cell"].tolist())), rel=1e-3
    )


def test_cover_fills_gaps_but_not_the_space_between_cities():
    middle, far = h3.latlng_to_cell(45, 7, 9), h3.latlng_to_cell(50, 9, 9)
    ring = h3.grid_ring(middle, 1)
    assert set(grid.cover(*grid.cell_centres([*ring, far]), 9)["cell"]) == {*ring, middle, far}


def test_a_grid_too_fine_names_one_that_would_do(monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 2000)
    with pytest.raises(InputError, match=r"h3:15 is too fine.*--grid h3:11"):
        grid.cover(*town(2000, 0.007), 15)
    assert 2000 / 7 < len(grid.cover(*town(2000, 0.007), 11)) <= 2000


def test_parse():
    assert grid.parse(" H3:9") == 9
    for text in ("9", "h3:16", "s2:9"):
        with pytest.raises(InputError, match="such as h3:9"):
            grid.parse(text)
