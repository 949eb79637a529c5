"""A street map as a page holds it. ``static/streets.js`` draws it."""

import numpy as np
import pandas as pd
import shapely

from placelore.streets.model import StreetMap
from placelore.web.outlines import UNITS, positions, table_positions, unwrapped
from placelore.web.packing import Part, coarse

_STREET_UNITS = UNITS // 5  # One is about half a metre.


def street_part(streets: StreetMap, meridian: float) -> Part:
    """Pack the shapes as runs of corners, with the labels, other names, and each extract's box."""
    # Large areas come first, so that small ones, and then lines, are drawn over them.
    order = np.argsort(-shapely.area(streets.geometries), kind="stable")
    table = streets.shapes.iloc[order]
    shapes = streets.geometries[order]
    is_area = shapely.get_dimensions(shapes) == 2

    # An area has a run of corners for each of its rings, and a line has one run.
    rings, area_of_ring = shapely.get_rings(shapes[is_area], return_index=True)
    lines = shapes[~is_area]
    runs = np.concatenate([rings, lines])
    runs_in_shape = np.concatenate([np.bincount(area_of_ring), np.ones(len(lines))])
    lon, lat = shapely.get_coordinates(runs).T

    kind_codes, kinds = pd.factorize(table["kind"])
    name_codes, names = pd.factorize(table["name"].mask(is_area, ""))
    labels = streets.labels[["kind", "name", "english"]].to_dict("list")
    labels["rank"] = coarse(streets.labels["rank"].to_numpy())

    # A box is two points: its south-west corner and its north-east one.
    boxes = np.array([raster.box for raster in streets.rasters])
    box_lon, box_lat = boxes.reshape(-1, 2).T
    return {
        "kinds": kinds.tolist(),
        "kind": kind_codes.astype(np.uint8),
        "names": names.tolist(),
        "name": name_codes.astype(np.uint32),
        "resolution": coarse(table["resolution"].to_numpy()),
        "rings": runs_in_shape.astype(np.uint32),
        "sizes": shapely.get_num_coordinates(runs).astype(np.uint32),
        "corners": positions(lat, unwrapped(lon, meridian), _STREET_UNITS),
        "labels": labels,
        "aliases": [] if streets.aliases is None else streets.aliases.to_numpy(object).tolist(),
        "spots": table_positions(streets.labels, meridian, _STREET_UNITS),
        "boxes": positions(box_lat, unwrapped(box_lon, meridian), _STREET_UNITS),
    }
