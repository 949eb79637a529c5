"""Types of area and twins, judged by values that the atlas never sees, and districts beside spopt.

    python benchmarks/typology.py [twins] [prices] [types] [districts] [scale]

The part "districts" needs the extra "peers".
"""

import sys
import time
from functools import cache

import geopandas
import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import KMeans
from support import nyc
from support.common import DATA, figure, parts

import placelore
from placelore.linalg import unit
from placelore.metrics.regression import r2
from placelore.spatial.sphere import in_km

CITIES = ("las-palmas", "vancouver")
TWINS = 10
LEAST_KM = 1  # Between twins.
DISTRICTS = 12
GRID_SIDE = 317  # Which makes 100,000 cells.


@cache
def city(name):
    """An atlas of a city's census areas from its extract alone, and the areas' census values."""
    folder = DATA / "cities" / name
    atlas = placelore.embed(folder / "regions.geojson", folder / f"{name}.osm.pbf", quiet=True)
    regions = atlas.regions
    values = pd.read_csv(folder / "values.csv", dtype={"id": str}).set_index("id")
    values = values.reindex(regions["id"].str.split("/").str[1]).set_axis(regions["id"])
    density = values.pop("population") / regions["area_km2"].to_numpy()
    return atlas, values.assign(log_density=np.log1p(density))


def character_without(atlas, *names):
    regions = atlas.model.embedding.regions
    kept = [name for name in regions.views if name not in names]
    return unit(np.hstack([np.sqrt(regions.weights[name]) * regions.views[name] for name in kept]))


def twins():
    """How well the ten most similar areas, a kilometre or more away, give an area's values (R²)."""
    for name in CITIES:
        atlas, values = city(name)
        points = in_km(atlas.regions["lat"], atlas.regions["lon"])
        is_near = np.linalg.norm(points[:, None] - points, axis=2) < LEAST_KM
        for variant, left_out in {"all": (), "no form or density": ("form", "density")}.items():
            vectors = character_without(atlas, *left_out)
            cosines = np.where(is_near, -np.inf, vectors @ vectors.T)
            for column in values:
                known = values[column].notna().to_numpy()
                truth = values[column].to_numpy()[known]
                nearest = np.argsort(-cosines[known][:, known], axis=1)[:, :TWINS]
                figure(f"{name}, {variant}: {column}", r2(truth, truth[nearest].mean(axis=1)))


def prices():
    """How well a tract's ten most similar tracts in other districts give its log price (R²)."""
    table = nyc.tract_prices()
    price = np.log(table["price"].to_numpy())
    district = table["PUMA"].to_numpy()

    def report(name, atlas, *left_out):
        rows = pd.Index(atlas.regions["id"]).get_indexer(table.index)
        vectors = character_without(atlas, *left_out)[rows]
        cosines = np.where(district[:, None] == district, -np.inf, vectors @ vectors.T)
        nearest = np.argsort(-cosines, axis=1)[:, :TWINS]
        figure(f"New York's tracts, without {name}", r2(price, price[nearest].mean(axis=1)))

    atlas = nyc.embed(nyc.TRACTS)
    report("nothing", atlas)
    for view in atlas.model.embedding.regions.views:
        report(f"the view {view}", atlas, view)
    variants = {
        "training": {"samples": 0},
        "leaning on the surroundings": {"surroundings_km": 0.02},
        "damping of local names": {"local_names": 1e9},
    }
    for name, settings in variants.items():
        report(name, nyc.embed(nyc.TRACTS, **settings))


def explained(table, groups):
    """The share of each column's variance that lies between the groups."""
    return table.groupby(groups).transform("mean").var() / table.var()


def types():
    """How much of the census values the types explain, beside k-means on places and words."""
    for name in CITIES:
        atlas, values = city(name)
        found = atlas.clusters().set_index("id")
        rows = values.index.get_indexer(found.index)
        values = values.iloc[rows]
        places = character_without(atlas, "form", "density", "streets")[rows]
        rival = KMeans(found["cluster"].max(), n_init=5, random_state=0).fit_predict(places)
        figure(f"{name}: areas of which their label is true", 1 - found["atypical"].mean())
        for variant, groups in {"types": found["cluster"], "k-means on places": rival}.items():
            for column, share in explained(values, np.asarray(groups)).items():
                figure(f"{name}, {variant}: {column}", share)
        print(values.groupby(found["label"]).median().round(1).to_string())


def districts():
    """How much of the character's variance twelve districts explain, and the smallest's size."""
    from libpysal.weights import W
    from spopt.region import Skater, WardSpatial

    for name in CITIES:
        atlas, _ = city(name)
        found = atlas.clusters(DISTRICTS, contiguous=True)
        rows = pd.Index(atlas.regions["id"]).get_indexer(found["id"])
        table = pd.DataFrame(atlas.model.view().character[rows]).add_prefix("x")
        touching = atlas.model.corpus.neighbours[rows][:, rows].tolil().rows
        weights = W(dict(enumerate(touching)), silence_warnings=True)
        groupings = {"placelore": found["cluster"].to_numpy()}
        for peer in (WardSpatial, Skater):
            model = peer(table, weights, list(table), n_clusters=DISTRICTS)
            model.solve()
            groupings[peer.__name__] = np.asarray(model.labels_)
        for method, groups in groupings.items():
            between = table.groupby(groups).transform("mean").var().sum()
            figure(f"{name}, {method}: explained", between / table.var().sum())
            figure(f"{name}, {method}: smallest", pd.Series(groups).value_counts().min())


def scale(side=GRID_SIDE):
    """Processor time for a square grid with random places and one attribute."""
    random = np.random.default_rng(0)
    step = 0.002
    x, y = np.mgrid[:side, :side].reshape(2, -1) * step
    ids = np.arange(len(x))
    cells = geopandas.GeoDataFrame({"id": ids}, geometry=shapely.box(x, y, x + step, y + step))
    count = 3 * len(x)
    lon, lat = random.uniform(0, side * step, (2, count))
    categories = random.choice(["Café", "Office", "Park", "School", "Bookstore"], count)
    places = pd.DataFrame({"lat": lat, "lon": lon, "category": categories})
    incomes = pd.DataFrame({"id": ids, "income": np.sin(20 * x) + random.normal(size=len(x))})
    regions = {"cells": cells.set_crs(4326)}
    atlas = placelore.embed(regions, places, attributes=incomes, samples=0, quiet=True)
    for options in ({}, {"by": "income"}, {"contiguous": True}):
        start = time.process_time()
        atlas.clusters(**options)
        figure(f"{len(x):,} cells, {options}: s", time.process_time() - start)


if __name__ == "__main__":
    parts({part.__name__: part for part in (twins, prices, types, districts, scale)}, sys.argv[1:])
