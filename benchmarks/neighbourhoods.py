"""The neighbourhoods that extracts get: their number, size and cover, and the time to draw them.

    python benchmarks/neighbourhoods.py EXTRACT... [--official FILE]

With a file of the official neighbourhoods, it also says how far the drawn ones agree with those,
beside the plain rule that a place belongs to the nearest named quarter.
"""

import argparse
import time

import numpy as np
import shapely
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score

from placelore import runtime
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.places import read_places
from placelore.inputs.tables.regions import read_regions
from placelore.spatial.shapes import area_km2
from placelore.spatial.sphere import in_km
from placelore.streets.build import street_map
from placelore.streets.neighbourhoods.drawing import neighbourhoods
from placelore.streets.neighbourhoods.plane import smallest_holding

WORLD = np.array([shapely.box(-179, -80, 179, 80)])
QUARTERS = ["suburb", "village", "quarter", "neighbourhood", "hamlet"]


def agreement(streets, places, drawn_rows, official):
    """Print the adjusted Rand index over the places that are in both layers."""
    polygons = read_regions(official, ReadOptions())["geometry"].to_numpy()
    official_rows = smallest_holding(polygons, places[["lon", "lat"]].to_numpy())
    quarters = streets.settlements[streets.settlements["place"].isin(QUARTERS)]
    middles = shapely.centroid(shapely.from_wkb(quarters["wkb"].to_numpy(object)))
    tree = KDTree(in_km(shapely.get_y(middles), shapely.get_x(middles)))
    _, nearest = tree.query(in_km(places["lat"], places["lon"]))
    in_both = (official_rows >= 0) & (drawn_rows >= 0)
    for name, rows in (("drawn", drawn_rows), ("nearest quarter", nearest)):
        print(f"  {name}: {adjusted_rand_score(official_rows[in_both], rows[in_both]):.2f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("extracts", nargs="+")
    parser.add_argument("--official")
    arguments = parser.parse_args()
    for extract in arguments.extracts:
        with runtime.job():
            options = ReadOptions()
            places = read_places(extract, options)
            streets = street_map(extract, options, WORLD)
            start = time.perf_counter()
            drawn = neighbourhoods(streets, places)
            seconds = time.perf_counter() - start
        polygons = drawn["geometry"].to_numpy()
        rows = smallest_holding(polygons, places[["lon", "lat"]].to_numpy())
        print(
            f"{extract}: {len(drawn)} neighbourhoods, median {np.median(area_km2(polygons)):.1f} "
            f"km2, with {np.mean(rows >= 0):.0%} of the places, in {seconds:.1f} s"
        )
        if arguments.official:
            agreement(streets, places, rows, arguments.official)


if __name__ == "__main__":
    main()
