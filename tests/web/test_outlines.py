"""Simplified neighbours still meet."""

from functools import reduce

import numpy as np
import pytest
import shapely

from placelore.web.outlines import simplified


def redrawn(geometries):
    corners, ring, owner = simplified(geometries)
    rings = shapely.make_valid(
        shapely.polygons(shapely.linearrings(corners, indices=ring)), method="structure"
    )
    return np.array(
        [
            reduce(shapely.symmetric_difference, rings[owner == row])
            for row in range(len(geometries))
        ]
    )


def winding_cells(seed):
    """A square cut into cells whose shared borders wind."""
    random, square = np.random.default_rng(seed), shapely.box(0, 0, 0.1, 0.1)
    cells = shapely.get_parts(
        shapely.voronoi_polygons(shapely.multipoints(random.uniform(0, 0.1, (12, 2))))
    )
    borders = shapely.union_all(
        shapely.boundary(shapely.intersection(cells, square)), grid_size=1e-6
    )
    borders = shapely.transform(
        shapely.segmentize(borders, 1e-4), lambda xy: xy + 2e-4 * np.sin(900 * xy[:, ::-1])
    )
    return shapely.get_parts(shapely.polygonize(shapely.get_parts(borders)))


def gap_area(geometries):
    whole = shapely.union_all(geometries)
    return (
        shapely.union_all(
            shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(whole)))
        ).area
        - whole.area
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_gap_or_overlap_opens(seed):
    cells = winding_cells(seed)
    drawn = redrawn(cells)
    assert shapely.get_num_coordinates(drawn).sum() < shapely.get_num_coordinates(cells).sum() / 3
    assert shapely.hausdorff_distance(drawn, cells).max() < 5e-5
    assert (
        gap_area(drawn) < 1e-15
        and shapely.area(drawn).sum() - shapely.union_all(drawn).area < 1e-15
    )
    assert gap_area(shapely.simplify(cells, 2e-5)) > 1e-9  # What simplifying each alone does.


def test_a_border_whose_sides_have_different_corners_stays():
    cells = winding_cells(0)
    cells[4] = shapely.segmentize(cells[4], 4e-5)
    assert gap_area(redrawn(cells)) < 1e-12


def test_holes_islands_and_overlaps_survive():
    disc = shapely.Point(0, 0).buffer(0.1, quad_segs=200)
    hole, islet = (
        shapely.Point(0, 0).buffer(0.02, quad_segs=200),
        shapely.box(0.2, 0, 0.200005, 0.000005),
    )
    shapes = np.array(
        [
            disc.difference(hole).union(islet),
            hole,
            shapely.Point(0.1, 0).buffer(0.03, quad_segs=200),
        ]
    )
    drawn = redrawn(shapes)
    assert shapely.area(drawn) == pytest.approx(shapely.area(shapes), rel=0.01)
    assert drawn[0].contains(islet.centroid) and drawn[0].intersection(drawn[1]).area < 1e-15


def test_a_shore_that_crosses_itself_when_simplified_keeps_its_land(shared_data):
    from placelore.inputs.options import ReadOptions
    from placelore.inputs.tables.regions import read_regions

    boroughs = read_regions(shared_data / "nyc" / "regions" / "boroughs.geojson", ReadOptions())[
        "geometry"
    ].to_numpy()
    assert shapely.contains_xy(redrawn(boroughs), -73.892008, 40.776165).any()
