"""A street map as a page holds it. ``static/streets.js`` draws it."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from placelore.streets.model import StreetMap
from placelore.web.outlines import UNITS, positions, unwrapped
from placelore.web.packing import coarse

_UNITS = UNITS // 5


def street_part(streets: StreetMap, middle: float) -> dict[str, Any]:
    """Shapes as runs of corners, the largest areas first, with the labels and the box of each extract."""
    order = np.argsort(-shapely.area(streets.geometries), kind="stable")
    table, shapes = streets.shapes.iloc[order], streets.geometries[order]
    areas = shapely.get_dimensions(shapes) == 2
    rings, owner = shapely.get_rings(shapes[areas], return_index=True)
    runs = np.concatenate([rings, shapes[~areas]])
    lon, lat = shapely.get_coordinates(runs).T
    kind, kinds = pd.factorize(table["kind"])
    name, names = pd.factorize(table["name"].mask(areas, ""))
    labels = streets.labels
    west_east, south_north = np.array([raster.box for raster in streets.rasters]).reshape(-1, 2).T
    return {
        "kinds": kinds.tolist(),
        "kind": kind.astype(np.uint8),
        "names": names.tolist(),
        "name": name.astype(np.uint32),
        "resolution": coarse(table["resolution"].to_numpy()),
        "rings": np.concatenate([np.bincount(owner), np.ones((~areas).sum())]).astype(np.uint32),
        "sizes": shapely.get_num_coordinates(runs).astype(np.uint32),
        "corners": positions(lat, unwrapped(lon, middle), _UNITS),
        "labels": labels[["kind", "name", "english"]].to_dict("list")
        | {"rank": coarse(labels["rank"].to_numpy())},
        "spots": positions(
            labels["lat"].to_numpy(), unwrapped(labels["lon"].to_numpy(), middle), _UNITS
        ),
        "boxes": positions(south_north, unwrapped(west_east, middle), _UNITS),
    }
