"""New York as the atlas benchmarks use it, and the protocols that they share."""

from functools import cache

import geopandas
import numpy as np
import pandas as pd

import placelore
from placelore.atlas.categories import lexicon
from placelore.atlas.corpus import locating
from placelore.atlas.queries import profile
from placelore.experiments.atlas import neighbours, truth
from placelore.linalg import unit
from support.common import DATA

NYC = DATA / "nyc"
REGIONS = str(NYC / "regions" / "*.geojson")
PLACES = NYC / "places.csv"
POSTS = NYC / "posts.parquet"
TRACTS = NYC / "other-regions" / "nyct2010.shp"
NTA = NYC / "other-regions" / "nta.geojson"
LANDMARKS = {
    "empire state building": "14",
    "barclays center": "78",
    "yankee stadium": "44",
    "greenpoint": "94",
}


@cache
def places():
    return pd.read_csv(PLACES, dtype={"place_id": str}).fillna("")


def embed(regions=REGIONS, places=PLACES, texts=POSTS, **options):
    return placelore.embed(regions, places, texts, quiet=True, **options)


def labels(atlas):
    corpus = atlas.model.corpus
    known = places()["top_category"].set_axis(corpus.stored_ids(places()["place_id"]))
    return known[corpus.places["place_id"]].reset_index(drop=True)


def landmarks_found(atlas, names=LANDMARKS):
    best = {name: atlas.search(name, 1, layer="police_precincts")["id"][0] for name in names}
    return sum(best[name] == f"police_precincts/{LANDMARKS[name]}" for name in names)


def profile_ndcg(atlas, reference=None, layer=None):
    """Against levels derived from the places of ``reference``, an atlas with the same regions."""
    reference = reference or atlas
    corpus = reference.model.view().corpus
    # An atlas knows a home only to 350 m, but the truth has it where it stands.
    true = places().set_axis(corpus.stored_ids(places()["place_id"])).loc[corpus.places["place_id"]]
    corpus = corpus.changed(
        region_places=locating.inside(true, corpus.geometries, corpus.regions["layer"])
    )
    if layer is not None:
        in_layer = (corpus.regions["layer"] == layer).to_numpy()
        held = corpus.region_places.multiply(in_layer[:, None]).tocsr()
        corpus = corpus.changed(region_places=held)
    rows = pd.Index(atlas.regions["id"]).get_indexer(corpus.regions["id"])
    levels = truth.derived(corpus, labels(reference))["profile"]
    scores = profile.scores(atlas.model.view()).values[rows]
    return levels.ndcg(scores).mean()


def half_blanked(seed=0):
    table = places()
    names = np.random.default_rng(seed).permutation(sorted(set(table["category"])))
    return table.assign(
        category=table["category"].mask(table["category"].isin(names[: len(names) // 2]), "")
    )


def knn(atlas):
    """The accuracy at k = 1, 3, 5 and 10."""
    return neighbours.knn_hits(atlas.model.embedding.places, labels(atlas)).mean(axis=0)


def word_quality(words, vectors):
    """Among the built-in lists' words, the share of each one's five nearest in its category."""
    known = lexicon.built_in()
    strength = known.seeds(words) @ known.kind_to_category
    rows = np.flatnonzero(strength.max(axis=1) >= 1)
    category = strength[rows].argmax(axis=1)
    listed = unit(vectors[rows] - vectors.mean(axis=0))
    nearest = np.argsort(-listed @ listed.T, axis=1)[:, 1:6]
    return (category[nearest] == category[:, None]).mean()


@cache
def tract_prices():
    """By tract with five listings or more: their median price, their number, and the PUMA."""
    tracts = geopandas.read_file(TRACTS).to_crs(4326)
    listings = pd.read_csv(NYC / "listings.csv").query("price > 0")
    positions = geopandas.points_from_xy(listings.lon, listings.lat)
    points = geopandas.GeoDataFrame(listings, geometry=positions, crs=4326)
    prices = points.sjoin(tracts).groupby(["BoroCT2010", "PUMA"])["price"]
    table = prices.agg(price="median", listings="size")
    table = table.query("listings >= 5").reset_index("PUMA")
    return table.set_axis("nyct2010/" + table.index).rename_axis("id")


@cache
def tract_values():
    """By tract of 200 residents or more: four values of the census, and the PUMA."""
    table = (
        pd.read_csv(NYC / "tract_values.csv", dtype={"BoroCT2010": str})
        .query("population >= 200")
        .dropna()
    )
    table = table.merge(
        geopandas.read_file(TRACTS, columns=["BoroCT2010", "PUMA"], ignore_geometry=True)
    )
    return table.set_axis("nyct2010/" + table["BoroCT2010"]).drop(
        columns=["BoroCT2010", "population"]
    )


def nearest_elsewhere(atlas, k=10):
    """The rows of each region's k most similar, as ``similar --elsewhere`` ranks them."""
    view = atlas.model.view()
    scores = view.character @ view.character.T
    scores[view.corpus.neighbours.toarray() > 0] = -np.inf
    np.fill_diagonal(scores, -np.inf)
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def agreement(one, other):
    pairs = zip(nearest_elsewhere(one), nearest_elsewhere(other), strict=True)
    return np.mean([len(set(first) & set(second)) / len(first) for first, second in pairs])


def thinned_twin(regions=REGIONS, **options):
    """An atlas of the city and of a copy, two degrees east.

    The copy has a random quarter of the places and posts.
    """
    from placelore.inputs.options import ReadOptions
    from placelore.inputs.tables.regions import read_regions

    shapes = geopandas.GeoDataFrame(read_regions(regions, ReadOptions()), crs=4326)
    twins = shapes.assign(geometry=shapes.translate(2, 0))[["id", "geometry"]]

    def doubled(table):
        copy = table.sample(frac=0.25, random_state=0)
        copy = copy.assign(lon=copy["lon"] + 2)
        return pd.concat(
            [table, copy.assign(place_id="twin" + copy["place_id"]) if "place_id" in copy else copy]
        )

    layers = {"full": shapes[["id", "geometry"]], "twin": twins}
    return embed(
        layers, doubled(places()), doubled(pd.read_parquet(POSTS)), region_id="id", **options
    )


def finds_itself(atlas, least_places=100):
    """The share of well-filled regions whose thinned twin has them among its first three."""
    character = atlas.model.view().character
    full = atlas.regions.query("layer == 'full'")
    twins = atlas.regions.query("layer == 'twin'")
    full_ids = pd.Index(full["id"].str.removeprefix("full"))
    originals = full_ids.get_indexer(twins["id"].str.removeprefix("twin"))
    first_three = np.argsort(-character[twins.index] @ character[full.index].T, axis=1)[:, :3]
    is_found = (first_three == originals[:, None]).any(axis=1)
    is_well_filled = full["places"].to_numpy()[originals] >= least_places
    return is_found[is_well_filled].mean()
