"""The street map, as a model file holds it."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.spatial.sphere import in_km
from placelore.storage.parts import saved


@saved("walking-network")
class Network:
    """Junctions, and points along the ways between them. ``metres`` holds each link once, above the diagonal."""

    lat: np.ndarray
    lon: np.ndarray
    metres: sparse.csr_array

    @cached_property
    def tree(self) -> Any:
        """The nodes, in kilometres."""
        from scipy.spatial import KDTree

        return KDTree(in_km(self.lat, self.lon))


@saved("street-raster")
class Raster:
    """What one extract holds, measured in equal squares before anything is simplified.

    ``squares`` runs from west to east, and then north. Its columns are ``cover``, a kind of area, and the densities.
    """

    box: tuple[float, float, float, float]
    columns: int
    squares: pd.DataFrame


@saved("street-map")
class StreetMap:
    """Streets and land, with no name, address or outline of a house.

    Attributes:
        shapes: ``kind, name, resolution, wkb``. A shape matters on a map of up to ``resolution`` metres a pixel.
        labels: ``kind, name, english, lat, lon, rank``, the best known first.
        districts: ``name, wkb``, for those whose borders the extract has.
    """

    shapes: pd.DataFrame
    labels: pd.DataFrame
    districts: pd.DataFrame
    network: Network
    rasters: list[Raster]

    @cached_property
    def geometries(self) -> np.ndarray:
        """Those of ``shapes``: single lines and polygons, in degrees."""
        import shapely

        return shapely.from_wkb(self.shapes["wkb"].to_numpy(object))
