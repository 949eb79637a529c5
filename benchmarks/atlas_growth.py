"""Atlases from an extract, with new regions, more data, periods and two cities.

python benchmarks/atlas_growth.py [helsinki] [infer] [update] [month] [periods]
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from support import nyc
from support.common import DATA, figure, parts, run_python, timed

import placelore
from placelore.text import tokens

HELSINKI = DATA / "osm" / "Helsinki.osm.pbf"
ENOUGH_POSTS = 200


@cache
def whole():
    return nyc.embed(periods="day-night")


def helsinki():
    atlas = nyc.embed(None, HELSINKI, None)
    held = atlas.memberships().merge(atlas.places)
    for query, category in (
        ("railway station", "railway.*station"),
        ("museum", "museum"),
        ("university", "university"),
    ):
        right = atlas.search(query, 3)["id"].isin(
            held["region_id"][held["category"].str.contains(category)]
        )
        figure(f"Helsinki: cells that hold a {query}, of the first three", right.sum(), at_least=1)
    both = nyc.embed(nyc.NTA, [nyc.PLACES, HELSINKI], grid="h3:9")
    for name in ("North Side-South Side", "Midtown-Midtown South", "Morningside Heights"):
        print(f"  like {name}:", "; ".join(both.similar(name, 3, other_cities=True)["name"]))


def infer():
    trained = nyc.embed([nyc.REGIONS, nyc.NTA])
    inferred = whole().infer(nyc.NTA, quiet=True)
    scores = [nyc.profile_ndcg(atlas, layer="nta") for atlas in (trained, inferred)]
    figure("neighbourhoods, trained: profile NDCG", scores[0])
    figure("neighbourhoods, inferred: the loss", scores[0] - scores[1], at_most=0.03)
    precincts = geopandas.read_file(nyc.NYC / "regions" / "police_precincts.geojson")
    copies = whole().infer({"copy": precincts}, region_id="Precinct", quiet=True)
    nearest = [
        copies.similar(f"copy/{name}", 1)["id"][0] == f"police_precincts/{name}"
        for name in precincts["Precinct"]
    ]
    figure("copies of precincts whose nearest is the original", np.mean(nearest), at_least=1)


def update():
    posts = pd.read_parquet(nyc.POSTS)
    boroughs = geopandas.read_file(nyc.NYC / "regions" / "boroughs.geojson")
    shape = boroughs.set_index("BoroName").geometry["Brooklyn"]
    late = shapely.contains_xy(shape, posts["lon"], posts["lat"])
    grown = nyc.embed(places=None, texts=posts[~late]).update(texts=posts[late], quiet=True)
    found = nyc.landmarks_found(grown, ["barclays center", "greenpoint"])
    figure("updated with Brooklyn: its landmarks found, of 2", found, at_least=2)
    loss = nyc.profile_ndcg(nyc.embed(places=None), whole()) - nyc.profile_ndcg(grown, whole())
    figure("updated with Brooklyn: loss of profile NDCG", loss, at_most=0.02)


def month():
    posts = pd.read_parquet(nyc.POSTS)
    late = posts["time"] > posts["time"].max() - pd.Timedelta(days=30)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = ("-m", "placelore")
        nyc.embed(texts=posts[~late]).save(folder / "old.atlas")
        posts[late].to_parquet(folder / "month.parquet")
        inputs = ("--regions", nyc.REGIONS, "--places", nyc.PLACES, "--texts", nyc.POSTS)
        more = ("update", folder / "old.atlas", "--texts", folder / "month.parquet")
        full, part = (
            min(run_python(*command, *job, "-q", "-o", folder / "new.atlas")[0] for _ in range(2))
            for job in (("embed", *inputs), more)
        )

        def anew(job):
            tokens.read_chunk.cache_clear()
            return timed(lambda: job().save(folder / "new.atlas"))[1]

        def updated():
            return placelore.load(folder / "old.atlas").update(
                texts=folder / "month.parquet", quiet=True
            )

        share = min(anew(updated) for _ in range(3)) / min(anew(nyc.embed) for _ in range(2))
    figure(f"update with the last month ({late.sum():,} posts), seconds", part)
    figure("  as a share of a full run", part / full, at_most=1 / 3)
    figure("  the same from Python, once the libraries are imported", share, at_most=1 / 3)


def periods():
    atlas = nyc.embed(places=None, periods="day-night")
    scores = {
        name: atlas.profile(period=name, explain=False).set_index(["category", "id"])["score"]
        for name in ("day", "night")
    }
    enough = (
        np.minimum(*(atlas.model.view(name).regions["texts"] for name in scores)) >= ENOUGH_POSTS
    )
    later = (scores["night"] - scores["day"]).unstack("category").loc[atlas.regions["id"][enough]]
    figure(f"regions with {ENOUGH_POSTS} posts in both periods", len(later))
    figure("  Nightlife is higher at night", (later["Nightlife"] > 0).mean(), at_least=0.8)
    figure("  Professional is higher by day", (later["Professional"] < 0).mean(), at_least=0.8)


if __name__ == "__main__":
    parts({part.__name__: part for part in (helsinki, infer, update, month, periods)}, sys.argv[1:])
