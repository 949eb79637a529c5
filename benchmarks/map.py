"""The map of an atlas: its size, gaps between neighbours, and agreement with the library.

    python benchmarks/map.py nyc.atlas

It also maps a grid of 20,000 cells. It needs chromium and Playwright.
"""

import shutil
import sys
import tempfile
import time
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from playwright.sync_api import sync_playwright
from support.common import figure, timed

import placelore
from placelore.spatial.shapes import area_km2
from placelore.web.outlines import simplified

CELLS = 20_000
SHORE_DEGREES = 0.0002
QUERIES = 100
ROUNDING = 0.01  # A larger error in a score is not from the page's rounded numbers.
SHOW = """async (view) => {
    const start = performance.now();
    location.hash = new URLSearchParams(view);
    do await new Promise(requestAnimationFrame); while (document.body.ariaBusy === "true");
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""
LISTED = "items => items.map(li => [li.dataset.id, +li.querySelector('data').value])"


def opened_gaps(geometries):
    """Square metres that were inside the layer, are bare now, and lie between two regions."""
    corners, ring, owner = simplified(geometries)
    rings = shapely.make_valid(
        shapely.polygons(shapely.linearrings(corners, indices=ring)), method="structure"
    )
    drawn = [
        reduce(shapely.symmetric_difference, rings[owner == row]) for row in range(len(geometries))
    ]
    land = shapely.union_all(geometries)
    bare = shapely.get_parts(land.difference(shapely.union_all(drawn)))
    borders = shapely.STRtree(drawn).query(bare, "dwithin", 1e-9)[0]
    between = bare[np.bincount(borders, minlength=len(bare)) > 1]
    # A straightened shore is no gap, even where two regions meet on it.
    inland = land.buffer(-SHORE_DEGREES, quad_segs=2)
    return area_km2(shapely.intersection(between, inland)).sum() * 1e6


def with_grid(atlas):
    """The atlas with a layer of square cells over its regions."""
    land = shapely.union_all(atlas.model.view().corpus.geometries)
    side = np.sqrt(land.area / CELLS) * 0.99
    west, south, east, north = land.bounds
    x, y = (
        axis.ravel()
        for axis in np.meshgrid(np.arange(west, east, side), np.arange(south, north, side))
    )
    inside = np.flatnonzero(shapely.contains_xy(land, x + side / 2, y + side / 2))[:CELLS]
    cells = pd.DataFrame({"id": inside, "west": x[inside], "south": y[inside]})
    return atlas.infer(
        {"grid": cells.assign(east=cells["west"] + side, north=cells["south"] + side)}, quiet=True
    )


def opened(browser, name, atlas, path, limit=None, **options):
    _, seconds = timed(atlas.map, path, **options)
    figure(f"{name}: seconds to write", seconds)
    figure(f"{name}: MB", path.stat().st_size / 1e6, at_most=limit)
    page = browser.new_page(viewport={"width": 1400, "height": 860})
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("body[aria-busy=false]")
    figure(f"{name}: seconds to open", time.perf_counter() - start)
    return page


def agreement(page, name, atlas, layer, count):
    """Random regions and common words, in the page and in the library."""
    regions = atlas.regions.query("layer == @layer and evidence > 0")
    words = atlas.model.view().corpus.words
    common = words["word"][words["texts"].rank(ascending=False, method="first") <= 5000]
    questions = [
        ("similar", {"region": one})
        for one in regions["id"].sample(count, replace=True, random_state=0)
    ]
    questions += [
        ("found", {"words": " ".join(common.sample(1 + n % 2, random_state=n))})
        for n in range(count)
    ]
    rows = []
    for kind, view in questions:
        seconds = page.evaluate(SHOW, view | {"layer": layer})
        shown = dict(page.eval_on_selector_all(f"#{kind} > li", LISTED))
        query = atlas.similar if kind == "similar" else atlas.search
        scores = query(*view.values(), 500, layer=layer).set_index("id")["score"]
        error = np.abs(scores.reindex(shown, fill_value=0) - pd.Series(shown)).max()
        rows.append((kind, seconds, error, len(set(shown) & set(scores.index[:10])) / len(shown)))
    for kind, table in pd.DataFrame(rows, columns=["kind", "seconds", "error", "same"]).groupby(
        "kind"
    ):
        what = f"{name}, {'likeness' if kind == 'similar' else 'words'}"
        figure(f"{what}: median seconds to show", table["seconds"].median())
        is_rounding = table["error"] <= ROUNDING
        figure(f"{what}: of {len(table)} queries, answered otherwise", (~is_rounding).sum())
        figure(f"{what}: largest error in a score of the rest", table["error"][is_rounding].max())
        figure(f"{what}: share of the library's top ten", table["same"].mean())


def main(path):
    atlas = placelore.Atlas.load(path)
    layers = atlas.regions["layer"]
    geometries = atlas.model.view().corpus.geometries
    figure("regions", len(layers))
    gaps = sum(opened_gaps(geometries[layers == layer]) for layer in layers.unique())
    figure("square metres of gap opened, between neighbours", gaps, at_most=1)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = opened(browser, "page", atlas, Path(folder) / "map.html", limit=8)
        agreement(page, "page", atlas, layers.mode()[0], QUERIES)
        figure("page without search: MB", len(atlas.map(search=False).html.encode()) / 1e6)
        gridded = with_grid(atlas)
        figure("grid: cells", (gridded.regions["layer"] == "grid").sum())
        page = opened(browser, "grid", gridded, Path(folder) / "grid.html", layer="grid")
        agreement(page, "grid", gridded, "grid", QUERIES // 5)


if __name__ == "__main__":
    main(*sys.argv[1:])
