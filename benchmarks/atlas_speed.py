"""The speed of ``embed`` and of queries.

    python benchmarks/atlas_speed.py [city] [tenfold] [grid]

The parts are New York beside gensim, ten times New York, and a fine grid.
"""

import re
import resource
import sys
import tempfile
from pathlib import Path

import geopandas
import pandas as pd
from support import nyc
from support.common import figure, parts, run_python, timed

import placelore
from placelore import runtime
from placelore.inputs.options import ReadOptions
from placelore.inputs.tables.regions import read_regions

COPIES = 10
STEP = 0.7  # The degrees of longitude from one copy to the next.
EMBED = ("-m", "placelore", "embed", "-q")


def embed_new_york(file):
    """Seconds, GB and busy cores of the quickest of three runs. The first may compile."""

    def processor_seconds():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def once():
        before = processor_seconds()
        inputs = ("--regions", nyc.REGIONS, "--places", nyc.PLACES, "--texts", nyc.POSTS)
        seconds, peak = run_python(*EMBED, *inputs, "-o", file)
        return seconds, peak, (processor_seconds() - before) / seconds

    return min(once() for _ in range(3))


def queries(file):
    """Time the commands in turns with the bare import, so that a slow spell falls on all alike."""
    one, other = "police_precincts/94", "police_precincts/7"
    asked = {
        "search": ["yankee stadium"],
        "profile": [one],
        "similar": [one],
        "compare": [one, other],
    }
    commands = [
        ("-c", "import pandas"),
        *(("-m", "placelore", name, file, *rest) for name, rest in asked.items()),
    ]
    base, *seconds = pd.DataFrame(
        [[run_python(*command)[0] for command in commands] for _ in range(7)]
    ).median()
    figure("importing pandas, seconds", base)
    for name, own in zip(asked, seconds, strict=True):
        figure(f"{name}, seconds more than that", own - base, at_most=0.3)


def city():
    from gensim.models import Word2Vec

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "nyc.atlas"
        seconds, peak, cores = embed_new_york(file)
        figure("embed, seconds", seconds)
        figure("  cores kept busy", cores, at_least=1.5)
        figure("  GB", peak, at_most=2)
        figure("  the file, MB", file.stat().st_size / 1e6)
        queries(file)

    def prepare():
        sentences = [
            re.findall(r"\w+", text.lower()) for text in pd.read_parquet(nyc.POSTS)["text"]
        ]
        peer.build_vocab(sentences)
        return sentences

    peer = Word2Vec(vector_size=100, window=5, sg=1, workers=runtime.all_threads())
    sentences, reading = timed(prepare)
    training = timed(peer.train, sentences, total_examples=len(sentences), epochs=5)[1]
    figure("gensim on the posts, from their file, seconds", reading + training)
    figure("  embed is this many times as fast", (reading + training) / seconds, at_least=7)
    figure("gensim's training alone, seconds", training)
    figure("  embed is this many times as fast", training / seconds, at_least=7)


def with_own_words(texts, copy):
    """The texts with half of their rarer words respelt.

    Ten copies then have about 5 times the vocabulary. Real vocabularies grow as the size to the
    power 0.5 to 0.7 (Heaps' law), which is 3 to 5 times.
    """
    words = texts.str.split().explode()
    plain = words.str.lower().str.strip(".,!?()")
    rare = plain.map(plain.value_counts()) < 300
    renamed = rare & (pd.util.hash_pandas_object(plain, index=False) % 2 == 0) & plain.str.isalpha()
    tails = words.mask(renamed, plain + "q" + "abcdefghij"[copy]).groupby(level=0).agg(list)
    return tails.str.join(" ")


def tenfold():
    posts = pd.read_parquet(nyc.POSTS)
    places = nyc.places()
    shapes = geopandas.GeoDataFrame(read_regions(nyc.REGIONS, ReadOptions()), crs=4326)
    codes, distinct = posts["text"].factorize()
    respelt = with_own_words(pd.Series(distinct), 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("regions", "places", "posts"):
            (folder / part).mkdir()
        for copy in range(COPIES):
            own_texts = respelt.str.replace(r"qa\b", "q" + "abcdefghij"[copy], regex=True)
            text = own_texts.to_numpy()[codes]
            posts.assign(lon=posts["lon"] + STEP * copy, text=text).to_parquet(
                folder / "posts" / f"{copy}.parquet"
            )
            moved = places.assign(
                lon=places["lon"] + STEP * copy, place_id=f"{copy}-" + places["place_id"]
            )
            moved.to_csv(folder / "places" / f"{copy}.csv", index=False)
        for layer, own in shapes.groupby("layer"):
            # An eleventh copy, which holds no data, brings the regions to 5,000.
            copies = [
                geopandas.GeoDataFrame(
                    {"id": f"{copy}-" + own["id"]}, geometry=own.translate(STEP * copy, 0)
                )
                for copy in range(COPIES + 1)
            ]
            pd.concat(copies).to_file(folder / "regions" / f"{layer}.geojson")
        base = embed_new_york(folder / "one.atlas")[0]
        inputs = (
            "--regions",
            folder / "regions",
            "--places",
            folder / "places",
            "--texts",
            folder / "posts",
        )
        seconds, peak = run_python(*EMBED, *inputs, "--region-id", "id", "-o", folder / "ten.atlas")
        print(placelore.load(folder / "one.atlas"), placelore.load(folder / "ten.atlas"))
        figure("ten times New York, seconds", seconds)
        figure("  as a multiple of New York", seconds / base, at_most=12)
        figure("  GB", peak, at_most=6)
        figure("  the file, MB", (folder / "ten.atlas").stat().st_size / 1e6)


def grid():
    with tempfile.TemporaryDirectory() as name:
        file, places, posts = (
            Path(name) / part for part in ("grid.atlas", "places.parquet", "posts.parquet")
        )
        middle = "40.6 < lat < 40.86 and -74.05 < lon < -73.82"
        nyc.places().query(middle).to_parquet(places)
        pd.read_parquet(nyc.POSTS).query(middle).to_parquet(posts)
        seconds, peak = run_python(
            *EMBED, "--places", places, "--texts", posts, "--grid", "h3:11", "-o", file
        )
        regions = placelore.load(file).regions
        figure("h3:11 over the middle of New York, cells", len(regions))
        figure("  seconds", seconds)
        figure("  GB", peak)
        fullest = regions["id"][regions["places"].argmax()]
        seconds, _ = run_python("-m", "placelore", "similar", file, fullest)
        figure("  similar, seconds", seconds)


if __name__ == "__main__":
    parts({"city": city, "tenfold": tenfold, "grid": grid}, sys.argv[1:])
