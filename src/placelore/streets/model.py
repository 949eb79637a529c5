"""The street map, as a model file holds it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.spatial.sphere import haversine_km, in_km
from placelore.storage.parts import saved

if TYPE_CHECKING:
    from scipy.spatial import KDTree


@saved("walking-network")
class Network:
    """Where people can walk. Its nodes are junctions, and points along the ways between them.

    Attributes:
        lat: Each node's latitude.
        lon: Each node's longitude.
        metres: The length of each link, as nodes × nodes. A link is held once, above the diagonal.
    """

    lat: np.ndarray
    lon: np.ndarray
    metres: sparse.csr_array

    @cached_property
    def tree(self) -> "KDTree":
        """An index of the nodes, as points in kilometres."""
        from scipy.spatial import KDTree

        return KDTree(in_km(self.lat, self.lon), balanced_tree=False)

    @cached_property
    def both_ways(self) -> sparse.csr_array:
        """The length of each link, held once in each direction, as a search needs it."""
        return sparse.csr_array(self.metres + self.metres.T, dtype=np.float64)


@saved("street-raster")
class Raster:
    """What one extract holds, measured in equal squares before anything is simplified.

    Attributes:
        box: The west, south, east and north of the area in which the extract is complete.
        columns: How many squares there are from west to east.
        squares: A row for each square, from west to east and then northwards. ``cover`` is the
            kind of area at its centre, and ``fabric`` its position in ``fabric.FABRICS``. The other
            columns are amounts to a square kilometre. Format 2 has no fabric or floor areas.
    """

    box: tuple[float, float, float, float]
    columns: int
    squares: pd.DataFrame

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows and columns of squares there are."""
        return len(self.squares) // self.columns, self.columns

    @property
    def side_m(self) -> float:
        """The side of a square."""
        _, south, _, north = self.box
        rows, _ = self.shape
        return 1000 * float(haversine_km(south, 0, north, 0)) / rows

    def squares_at(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return the square in which each point lies, or −1 for a point outside the box."""
        west, south, east, north = self.box
        rows, columns = self.shape
        row = np.floor((lat - south) / (north - south) * rows)
        column = np.floor((lon - west) / (east - west) * columns)
        is_inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return np.where(is_inside, row * columns + column, -1).astype(np.int64)


@saved("street-map")
class StreetMap:
    """Streets and land, with no name, address or outline of a house.

    Attributes:
        shapes: The lines and areas: ``kind, name, resolution, wkb``. A shape matters on a map of
            up to ``resolution`` metres a pixel.
        labels: The named spots, the best known first: ``kind, name, english, lat, lon, rank``.
        districts: The districts whose borders the extract has: ``name, wkb``.
        network: The ways that are open to walkers.
        rasters: The measurements of each extract.
        settlements: The towns, quarters and administrative areas, as points or polygons: ``name,
            place, level, wkb``. ``place`` and ``level`` are OpenStreetMap's place and admin_level,
            or "" and 0. Files of formats 1 and 2 have none.
        aliases: The other names of labels and lines: ``kind, name, alias``. The ``kind`` is the
            label's, or "line". Files of formats 1 and 2 have none.
    """

    shapes: pd.DataFrame
    labels: pd.DataFrame
    districts: pd.DataFrame
    network: Network
    rasters: list[Raster]
    settlements: pd.DataFrame | None = None
    aliases: pd.DataFrame | None = None

    @cached_property
    def geometries(self) -> np.ndarray:
        """The geometries of ``shapes``: single lines and polygons, in degrees."""
        import shapely

        return shapely.from_wkb(self.shapes["wkb"].to_numpy(object))
