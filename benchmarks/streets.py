"""The street map of an extract, and of a large city made of copies of it.

    python benchmarks/streets.py Helsinki.osm.pbf [COPIES_A_SIDE]

It measures time, size and the page, and needs chromium and Playwright.
"""

import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import osmium
import shapely
from playwright.sync_api import sync_playwright
from support.common import figure, timed

import placelore
from placelore.inputs.formats import osm
from placelore.inputs.options import ReadOptions
from placelore.storage import replace
from placelore.streets import walking
from placelore.streets.build import street_map


def tiled(source, target, side):
    """Copies side by side, without relations. Each way keeps the nodes that the extract has."""
    west, south, east, north = osm.Extract(source).extent
    nodes = {
        one.id: (one.lon, one.lat, dict(one.tags))
        for one in osmium.FileProcessor(source, osmium.osm.NODE)
    }
    number = {old: new for new, old in enumerate(nodes, 1)}
    ways = [
        ([number[node.ref] for node in way.nodes if node.ref in number], dict(way.tags))
        for way in osmium.FileProcessor(source, osmium.osm.WAY)
    ]
    with osmium.SimpleWriter(target) as writer:
        for copy in range(side**2):
            dx = copy % side * (east - west)
            dy = copy // side * (north - south)
            for new, (lon, lat, tags) in enumerate(nodes.values(), copy * len(nodes) + 1):
                writer.add_node(
                    osmium.osm.mutable.Node(id=new, location=(lon + dx, lat + dy), tags=tags)
                )
        for copy in range(side**2):
            for new, (own, tags) in enumerate(ways, copy * len(ways) + 1):
                named = tags | {"name": f"{tags['name']} {copy}"} if "name" in tags else tags
                writer.add_way(
                    osmium.osm.mutable.Way(
                        id=new, nodes=[n + copy * len(nodes) for n in own], tags=named
                    )
                )
    return len(ways) * side**2, shapely.box(west, south, east + dx, north + dy)


def page(browser, name, atlas, path):
    bare = placelore.Atlas(replace(atlas.model, corpus=atlas.model.corpus.changed(streets=None)))
    added = len(atlas.map(path).html.encode()) - len(bare.map().html.encode())
    figure(
        f"{name}: corners", shapely.get_num_coordinates(atlas.model.corpus.streets.geometries).sum()
    )
    figure(f"{name}: MB that the streets add to the page", added / 1e6, at_most=3)
    figure(f"{name}: MB of the page", path.stat().st_size / 1e6)
    tab = browser.new_page(viewport={"width": 1400, "height": 860})
    start = time.perf_counter()
    tab.goto(path.as_uri())
    tab.wait_for_selector("body[aria-busy=false]")
    figure(f"{name}: seconds to open", time.perf_counter() - start, at_most=2)


def main(source, side=6):
    atlas = placelore.embed(places=source, quiet=True)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        large = Path(folder) / "city.osm.pbf"
        ways, box = tiled(Path(source), large, int(side))
        streets, seconds = timed(street_map, large, ReadOptions(), np.array([box]))
        figure("city: ways", ways)
        figure("city: seconds to read", seconds)
        figure("city: peak GB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
        nodes = np.random.default_rng(0).choice(len(streets.network.lat), 10_000)
        points = streets.network.lat[nodes], streets.network.lon[nodes]
        figure(
            "city: seconds for 10,000 walks of 800 m",
            timed(walking.distances, streets, *points, *points, 800)[1],
        )

        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page(browser, "extract", atlas, Path(folder) / "extract.html")
        city = placelore.Atlas(
            replace(atlas.model, corpus=atlas.model.corpus.changed(streets=streets))
        )
        page(browser, "city", city, Path(folder) / "city.html")


if __name__ == "__main__":
    main(*sys.argv[1:])
