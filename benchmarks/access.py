"""``access`` in Las Palmas: against pandana, at ten times the size, and where it puts people.

    python benchmarks/access.py [peer] [growth] [spreading]

``peer`` needs pandana. If that has an environment of its own, name its Python in PANDANA_PYTHON.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import cache
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from support.common import DATA, figure, parts

import placelore
from placelore.atlas.analysis import residents
from placelore.atlas.analysis.siting import competitors
from placelore.spatial.join import points_in
from placelore.spatial.shapes import shifted
from placelore.spatial.sphere import in_km
from placelore.storage import replace
from placelore.streets import walking
from placelore.streets.model import Network

KINDS = "pharmacy,supermarket,school,park,playground,cafe,bank,library,bus stop,bakery"
REPEATS = 3
ZONES_A_GROUP = 10
FOLDER = tempfile.TemporaryDirectory()

# pandana finds only the places within a limit, and is quicker the lower that is. It is timed at
# the reach alone, although the median walks of ``access`` have no limit.
PANDANA = """
import sys, time
import numpy as np, pandas as pd, pandana

given = np.load(sys.argv[1])
kinds = [given[name] for name in given if name.startswith("kind")]
lon, lat, starts, ends = (pd.Series(given[name]) for name in ("lon", "lat", "starts", "ends"))
metres = pd.DataFrame({"metres": given["metres"]})

def nearest(network, limit_m):
    for number, nodes in enumerate(kinds):
        network.set_pois(str(number), limit_m, 1, lon[nodes], lat[nodes])
        yield network.nearest_pois(limit_m, str(number), max_distance=np.inf)[1].to_numpy()

start = time.perf_counter()
list(nearest(pandana.Network(lon, lat, starts, ends, metres), 800))
seconds = time.perf_counter() - start
walks = list(nearest(pandana.Network(lon, lat, starts, ends, metres), 3000))
np.savez(sys.argv[2], seconds=seconds, walks=walks)
"""


@cache
def saved(city):
    """The file of a city's atlas, with its census zones."""
    folder = DATA / "cities" / city
    path = Path(FOLDER.name) / f"{city}.atlas"
    extract = folder / f"{city}.osm.pbf"
    values = pd.read_csv(folder / "values.csv", dtype={"id": str})[["id", "population"]]
    regions = folder / "regions.geojson"
    placelore.embed(regions, extract, attributes=values, samples=0, quiet=True).save(path)
    return path


def first_answer(load, kinds):
    """The seconds of the first answer of a newly loaded atlas, which has nothing cached."""
    seconds = []
    for _ in range(REPEATS):
        atlas = load()
        start = time.perf_counter()
        atlas.access(kinds)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def peer():
    path = saved("las-palmas")
    view = placelore.Atlas.load(path).model.view()
    paths = view.corpus.streets.network
    links = sparse.coo_array(paths.metres)
    kinds = {}
    for kind in KINDS.split(","):
        places = view.corpus.places[competitors.of_category(view, kind).places]
        nodes, metres = walking.snap(paths, places["lat"], places["lon"])
        kinds[f"kind {kind}"] = nodes[np.isfinite(metres)]

    given = Path(FOLDER.name) / "network.npz"
    answer = Path(FOLDER.name) / "pandana.npz"
    positions = {"lon": paths.lon.astype(float), "lat": paths.lat.astype(float)}
    np.savez(given, starts=links.row, ends=links.col, metres=links.data, **positions, **kinds)
    python = os.environ.get("PANDANA_PYTHON", sys.executable)
    subprocess.run([python, "-c", PANDANA, given, answer], check=True, stdout=subprocess.DEVNULL)
    theirs = np.load(answer)

    every_node = walking.Snapped(np.arange(len(paths.lat)), np.zeros(len(paths.lat)))
    worst = 0
    for nodes, expected in zip(kinds.values(), theirs["walks"], strict=True):
        origins = walking.entrances(paths, paths.lat[nodes], paths.lon[nodes])
        metres = walking.to_nearest(paths, origins, every_node)
        # pandana rounds each link to a millimetre, which would show in the shortest walks.
        compared = (np.minimum(metres, expected) < 2990) & (expected > 1)
        worst = max(worst, np.abs(metres[compared] / expected[compared] - 1).max())
    figure("nodes", len(paths.lat))
    figure("greatest difference from pandana's walks, in percent", 100 * worst, at_most=1)

    seconds = first_answer(lambda: placelore.Atlas.load(path), KINDS)
    figure("pandana: seconds for its set-up and ten kinds", float(theirs["seconds"]))
    figure("access: seconds for ten kinds", seconds)
    figure("times as fast as pandana", theirs["seconds"] / seconds, at_least=3)


def copies(count):
    """The file of an atlas of copies of Las Palmas, side by side."""
    streets = placelore.Atlas.load(saved("las-palmas")).model.corpus.streets
    places = placelore.Atlas.load(saved("las-palmas")).places[["lat", "lon", "category"]]
    zones = census("las-palmas")
    [raster] = streets.rasters
    west, south, east, north = raster.box
    shifts = (east - west) * np.arange(count)

    def repeated(table, column, move):
        return pd.concat([table.assign(**{column: move(shift)}) for shift in shifts])

    zones = repeated(zones, "geometry", lambda shift: shifted(zones.geometry, shift))
    zones = zones.assign(id=np.arange(len(zones))).set_crs(4326)
    places = repeated(places, "lon", lambda shift: places["lon"] + shift)
    values = pd.DataFrame(zones[["id", "population"]])
    regions = zones[["id", "geometry"]]
    model = placelore.embed(regions, places, attributes=values, samples=0, quiet=True).model

    paths = streets.network
    lon = (paths.lon + shifts[:, None]).astype(np.float32).ravel()
    links = sparse.csr_array(sparse.block_diag([paths.metres] * count))
    outlines = geopandas.GeoSeries(streets.geometries)
    streets = replace(
        streets,
        shapes=repeated(streets.shapes, "wkb", lambda shift: outlines.translate(shift).to_wkb()),
        network=Network(np.tile(paths.lat, count), lon, links),
        rasters=[replace(raster, box=(west + by, south, east + by, north)) for by in shifts],
    )
    path = Path(FOLDER.name) / f"copies-{count}.atlas"
    placelore.Atlas(replace(model, corpus=model.corpus.changed(streets=streets))).save(path)
    return path


def growth():
    paths = [copies(1), copies(10)]
    for name, kinds in {"one kind": "pharmacy", "ten kinds": KINDS}.items():
        seconds = []
        peaks = []
        for path in paths:
            seconds.append(first_answer(lambda path=path: placelore.Atlas.load(path), kinds))
            tracemalloc.start()
            placelore.Atlas.load(path).access(kinds)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        figure(f"{name}: seconds", seconds[0])
        figure(f"{name}: MB", peaks[0])
        figure(f"{name}: times the seconds in ten cities", seconds[1] / seconds[0], at_most=10)
        figure(f"{name}: times the memory in ten cities", peaks[1] / peaks[0], at_most=10)


def census(city):
    folder = DATA / "cities" / city
    values = pd.read_csv(folder / "values.csv", dtype={"id": str})[["id", "population"]]
    zones = geopandas.read_file(folder / "regions.geojson")[["id", "geometry"]]
    return zones.astype({"id": str}).merge(values.dropna())


def spreading():
    """Give the atlas only the totals of groups of census zones, and count its people in each."""
    for city in ("las-palmas", "vancouver"):
        zones = census(city)
        middles = zones.representative_point()
        grouper = KMeans(len(zones) // ZONES_A_GROUP, n_init=1, random_state=0)
        group = grouper.fit_predict(in_km(middles.y, middles.x))
        groups = zones[["population", "geometry"]].assign(id=group).dissolve("id", aggfunc="sum")
        groups = groups.reset_index()
        corpus = placelore.Atlas.load(saved(city)).model.corpus
        model = placelore.embed(
            groups[["id", "geometry"]],
            corpus.places[["lat", "lon", "category"]],
            attributes=pd.DataFrame(groups[["id", "population"]]),
            samples=0,
            quiet=True,
        ).model

        def report(how, points, city=city, zones=zones):
            holders = points_in(points["lat"], points["lon"], zones.geometry, np.zeros(len(zones)))
            found = points["amount"].to_numpy() @ holders
            errors = found / found.sum() - zones["population"] / zones["population"].sum()
            figure(f"{city}: percent in the wrong zone, {how}", 100 * errors.abs().sum() / 2)

        streets = corpus.streets
        [raster] = streets.rasters
        no_buildings = raster.squares.assign(**{"building share": 0.0, "home floor area": 0.0})
        maps = {
            "evenly": None,
            "by streets alone": replace(streets, rasters=[replace(raster, squares=no_buildings)]),
            "by homes and streets": streets,
        }
        for name, street_map in maps.items():
            view = replace(model, corpus=model.corpus.changed(streets=street_map)).view()
            report(f"spread {name}", residents.residents(view, "population").points)
        report("with no population", residents.residents(view, None).points)


if __name__ == "__main__":
    parts({"peer": peer, "growth": growth, "spreading": spreading}, sys.argv[1:])
