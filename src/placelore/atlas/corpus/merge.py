"""Adding regions, places and words to a corpus, and taking them out."""

import h3
import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore import cluster
from placelore.atlas.corpus import homes
from placelore.atlas.corpus.corpus import Corpus, Shapes
from placelore.atlas.corpus.privacy import HOMES, MIN_PEOPLE
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.linalg import grouping, matrix_of, row_numbers, scaled
from placelore.spatial import adjacency, grid, shapes
from placelore.spatial.join import points_in
from placelore.spatial.sphere import EARTH_RADIUS_KM
from placelore.streets.merge import reaches
from placelore.streets.model import StreetMap
from placelore.text import TEXT
from placelore.text.contacts import scrub

SPREAD_KM = 0.6  # A cell up to this radius may stand for each region that it lies in.

_JOIN_BATCH = 500_000
_SAME_GROUND = 0.99


def check_region_ids(corpus: Corpus, regions: pd.DataFrame, options: ReadOptions) -> None:
    """Refuse regions that have the ids of others elsewhere, and tell of those that are redrawn."""
    rows = pd.Index(corpus.regions["id"]).get_indexer(regions["id"])
    known = regions[rows >= 0]
    if not len(known):
        return
    old = corpus.geometries[rows[rows >= 0]]
    new = known["geometry"].to_numpy()
    shared = shapely.area(shapely.intersection(old, new))
    elsewhere = known["id"][shared == 0]
    if len(elsewhere) > max(1, len(known) / 2):
        raise InputError(
            f"{len(elsewhere):,} of these regions have the id of another region elsewhere in the "
            f"atlas, such as {elsewhere.iloc[0]}. Rename the file, whose stem is the layer."
        )
    redrawn = shared < _SAME_GROUND * np.maximum(shapely.area(old), shapely.area(new))
    if redrawn.any():
        note = f"{redrawn.sum():,} are redrawn"
        if corpus.zones is not None:
            note += ", and keep the attributes and trips that were given for their old shapes"
        options.note("regions", note)


def add_regions(corpus: Corpus, regions: pd.DataFrame, texts: bool = True) -> Corpus:
    """The corpus with more regions. One with a known id replaces the old one.

    Without ``texts`` they get no cells.
    """
    polygons = regions["geometry"].to_numpy()
    kept = np.flatnonzero(~corpus.regions["id"].isin(regions["id"]))
    lat, lon = shapes.centres(polygons)
    table = regions[["id", "layer", "name"]].assign(
        lat=lat, lon=lon, area_km2=shapes.area_km2(polygons)
    )
    wkb = pd.DataFrame({"wkb": shapely.to_wkb(polygons, output_dimension=2, byte_order=1)})
    outlines = Shapes(pd.concat([corpus.shapes.table.iloc[kept], wkb], ignore_index=True))
    # The polygons need not be parsed again.
    vars(outlines)["geometries"] = np.concatenate([corpus.geometries[kept], polygons])
    # Those that the corpus had already keep their counts, which were of exact positions.
    same = _same_polygons(corpus.regions, table)
    fresh = np.diff(same.indptr) == 0
    places = inside(corpus.places, polygons, regions["layer"])
    places = scaled(places, columns=homes.near(corpus.places)) + homes.lone_in(corpus, polygons)
    cells_of_homes = homes.near_cells(corpus.places)
    places += homes.at_edges(places, corpus.public, cells_of_homes, regions.reset_index(drop=True))
    cells = sparse.csr_array((len(table), len(corpus.cells)))
    if texts:
        cells = _later_shares(corpus.cells, polygons, table["area_km2"].to_numpy())
    across = (
        adjacency.between(polygons, corpus.geometries[kept])
        if len(kept)
        else sparse.csr_array((len(regions), 0))
    )
    blocks = [
        [corpus.neighbours[kept][:, kept], across.T],
        [across, adjacency.neighbours(polygons)],
    ]
    extended = set(corpus.regions["layer"][~corpus.on_grid].unique()) & set(table["layer"].unique())
    grown = corpus.changed(
        regions=pd.concat([corpus.regions.iloc[kept], table], ignore_index=True),
        shapes=outlines,
        neighbours=sparse.block_array(blocks, format="csr", dtype=np.int8),
        region_places=_stack(
            corpus.region_places[kept], scaled(places, fresh) + same @ corpus.region_places
        ),
        region_cells=_stack(
            corpus.region_cells[kept], scaled(cells, fresh) + same @ corpus.region_cells
        ),
    )
    return _with_homes_again(grown, extended) if extended else grown


def _with_homes_again(corpus: Corpus, layers: set[str]) -> Corpus:
    """A layer that has grown has other edges, so its homes are put in its regions afresh."""
    cells = homes.near_cells(corpus.places)
    rows = cells.index.to_numpy()
    among = corpus.regions["layer"].isin(layers).to_numpy()
    others = ~corpus.places.index.isin(rows)
    held = inside_regions(corpus.places.iloc[rows], corpus, among)
    held = moved(held, np.arange(len(among)), rows, corpus.region_places.shape)
    held += scaled(corpus.region_places, ~among) + scaled(corpus.region_places, among, others)
    regions = corpus.regions.assign(geometry=corpus.geometries)[among]
    return corpus.changed(region_places=held + homes.at_edges(held, corpus.public, cells, regions))


def limits_of_later_regions(
    earlier: Corpus, polygons: np.ndarray, streets: StreetMap | None
) -> list[str]:
    """What regions lack, for the account, because they came after the data of a corpus."""
    if not len(polygons):
        return []
    shared = []
    if len(earlier.cells):
        shared.append("texts")
    if not earlier.public.all():
        shared.append("homes")
    if earlier.zones is not None and earlier.zones.trips is not None:
        shared.append("trips")
    notes = []
    if shared:
        notes.append(
            f"{len(polygons):,} are new, so their earlier {' and '.join(shared)} are estimates: "
            "the atlas keeps those only by area"
        )
    beyond = 0 if streets is None else int((~reaches(streets, polygons)).sum())
    if beyond:
        notes.append(f"{beyond:,} lie beyond the street map, which `update --streets` extends")
    return notes


def _later_shares(cells: pd.DataFrame, polygons: np.ndarray, km2: np.ndarray) -> sparse.csr_array:
    """As ``ground_shares``, but a wide cell gives nothing to a polygon far smaller than itself.

    Its texts may all lie kilometres away, and a build with that polygon would give it none.
    """
    shares = sparse.coo_array(ground_shares(cells, polygons))
    radius_km = cells["radius_km"].to_numpy()[shares.col]
    kept = (radius_km < SPREAD_KM) | (km2[shares.row] >= radius_km**2)
    return matrix_of(shares.row[kept], shares.col[kept], shares.data[kept], shares.shape)


def ground_shares(cells: pd.DataFrame, geometries: np.ndarray) -> sparse.csr_array:
    """Polygons × cells: the share of the cell's ground in each."""
    if not len(cells) or not len(geometries):
        return sparse.csr_array((len(geometries), len(cells)), dtype=np.float32)
    spots = spots_over(cells)
    owner = spots["cell"].to_numpy()
    holds = points_in(spots["lat"], spots["lon"], geometries, np.arange(len(geometries)))
    held = grouping(owner, len(cells)) @ holds
    return scaled(sparse.csr_array(held), 1 / np.bincount(owner, minlength=len(cells))).T.tocsr()


def spots_over(cells: pd.DataFrame) -> pd.DataFrame:
    """``cell, lat, lon``: seven points spread over each cell. One is enough for the finest."""
    wide = np.flatnonzero(cells["radius_km"].to_numpy() > 0.02)
    owner = np.concatenate([np.arange(len(cells)), np.repeat(wide, 6)])
    angle = np.concatenate([np.zeros(len(cells)), np.tile(np.arange(6) * np.pi / 3, len(wide))])
    degrees = np.degrees(0.65 * cells["radius_km"].to_numpy()[owner] / EARTH_RADIUS_KM)
    degrees[: len(cells)] = 0
    lat = np.clip(cells["lat"].to_numpy()[owner] + degrees * np.cos(angle), -90, 90)
    east = degrees * np.sin(angle) / np.maximum(np.cos(np.radians(lat)), 1e-6)
    lon = cells["lon"].to_numpy()[owner] + east
    # A middle can lie on the very edge of a coarser cell, so it must not be moved by rounding.
    lon = np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon)
    return pd.DataFrame({"cell": owner, "lat": lat, "lon": lon})


def _same_polygons(before: pd.DataFrame, table: pd.DataFrame) -> sparse.csr_array:
    """New × old regions that have the same centre and area."""
    old = pd.MultiIndex.from_frame(before[["lat", "lon", "area_km2"]].round(6))
    new = pd.MultiIndex.from_frame(table[["lat", "lon", "area_km2"]].round(6))
    distinct = np.flatnonzero(~old.duplicated())
    same = np.append(distinct, -1)[old[distinct].get_indexer(new)]
    known = np.flatnonzero(same >= 0)
    return matrix_of(known, same[known], np.ones(len(known), np.float32), (len(new), len(old)))


def remove_regions(corpus: Corpus, gone: np.ndarray) -> Corpus:
    """The corpus without the regions of a mask. Their places and texts stay."""
    kept = np.flatnonzero(~gone)
    return corpus.changed(
        removed_cells=[*corpus.removed_cells, *corpus.regions["id"][gone & corpus.on_grid]],
        regions=corpus.regions.iloc[kept].reset_index(drop=True),
        shapes=Shapes(corpus.shapes.table.iloc[kept].reset_index(drop=True)),
        neighbours=corpus.neighbours[kept][:, kept],
        region_places=corpus.region_places[kept],
        region_cells=corpus.region_cells[kept],
    )


def cell_table(cells: np.ndarray) -> pd.DataFrame:
    """h3, lat, lon, radius_km"""
    lat, lon = grid.cell_centres(cells)
    radii = np.array([h3.average_hexagon_edge_length(level, "km") for level in range(16)])
    return pd.DataFrame(
        {"h3": cells, "lat": lat, "lon": lon, "radius_km": radii[grid.resolutions(cells)]}
    )


def _stack(*matrices: sparse.sparray) -> sparse.csr_array:
    return sparse.csr_array(sparse.vstack(matrices, format="csr", dtype=np.float32))


def inside(
    points: pd.DataFrame,
    geometries: np.ndarray,
    layers: pd.Series,
    spread: cluster.Spread = cluster.here,
) -> sparse.csr_array:
    """Regions × points."""
    if not len(points) or not len(geometries):
        return sparse.csr_array((len(geometries), len(points)), dtype=np.float32)
    batches = (points.iloc[at : at + _JOIN_BATCH] for at in range(0, len(points), _JOIN_BATCH))
    return _stack(*spread(_join, batches, (geometries, layers.to_numpy()))).T.tocsr()


def _join(regions: tuple[np.ndarray, np.ndarray], points: pd.DataFrame) -> sparse.csr_array:
    return points_in(points["lat"].to_numpy(), points["lon"].to_numpy(), *regions)


def inside_regions(
    points: pd.DataFrame, corpus: Corpus, among: np.ndarray, spread: cluster.Spread = cluster.here
) -> sparse.csr_array:
    """The corpus's regions × points, with entries only for the regions of a mask."""
    held = inside(points, corpus.geometries[among], corpus.regions["layer"][among], spread)
    return moved(held, np.flatnonzero(among), np.arange(len(points)), (len(among), len(points)))


def moved(
    matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """The matrix with its rows and columns at new positions. Those at −1 are left out."""
    row = rows[row_numbers(matrix)]
    column = columns[matrix.indices]
    kept = (row >= 0) & (column >= 0)
    return matrix_of(row[kept], column[kept], matrix.data[kept], shape)


def _with_words(corpus: Corpus, words: pd.DataFrame) -> Corpus:
    """The corpus with another vocabulary, which is sorted."""
    to = pd.Index(words["word"]).get_indexer(corpus.word_index)
    size = len(words)
    names = ("category_words", "name_words", "review_words", "slot_words", "cell_words")
    parts = {name: getattr(corpus, name) for name in names}
    parts = {
        name: moved(one, np.arange(one.shape[0]), to, (one.shape[0], size))
        for name, one in parts.items()
    }
    return corpus.changed(
        **parts, words=words, word_pairs=moved(corpus.word_pairs, to, to, (size, size))
    )


def add_words(corpus: Corpus, labels: pd.Series) -> Corpus:
    """The corpus with more words, given as their usual spellings by their folded ones."""
    new = labels[corpus.word_index.get_indexer(labels.index) < 0]
    if corpus.fixed_words or not len(new):
        return corpus
    table = pd.DataFrame({"word": new.index, "label": new.array, "texts": 0})
    return _with_words(
        corpus, pd.concat([corpus.words, table]).sort_values("word", ignore_index=True)
    )


def _stray_words(corpus: Corpus) -> np.ndarray:
    """The words that were kept only for a place which no longer has them."""
    placed = (corpus.category_words + corpus.name_words).sum(axis=0) > 0
    return ~placed & (corpus.words["texts"].to_numpy() < MIN_PEOPLE) & (not corpus.fixed_words)


def scrubbed(places: pd.DataFrame) -> pd.DataFrame:
    """Places as they were read, less their contact details."""
    table = places[["place_id", "lat", "lon", "name", "category", "description"]].copy()
    for column in ("name", "category", "description"):
        codes, values = pd.factorize(table[column])
        table[column] = pd.Index([scrub(value) for value in values.tolist()], dtype=TEXT)[codes]
    return table


def set_places(corpus: Corpus, places: pd.DataFrame) -> Corpus:
    """The corpus with another table of places. Those that it had keep their reviews and regions."""
    from placelore.text.bags import bags

    places = places.sort_values("place_id", ignore_index=True)
    read = bags(
        pd.concat([places["category"], places["name"] + " " + places["description"]]),
        corpus.tokeniser,
    )
    corpus = add_words(corpus, read.labels())
    size = len(corpus.words)
    regions = len(corpus.regions)
    words = read.ones(corpus.word_index.get_indexer(read.words), size)[read.rows]
    to = pd.Index(places["place_id"]).get_indexer(corpus.places["place_id"])
    corpus = corpus.changed(
        places=places,
        category_words=words[: len(places)],
        name_words=words[len(places) :],
        review_words=moved(corpus.review_words, to, np.arange(size), (len(places), size)),
        region_places=moved(corpus.region_places, np.arange(regions), to, (regions, len(places))),
    )
    stray = _stray_words(corpus)
    return (
        _with_words(corpus, corpus.words[~stray].reset_index(drop=True)) if stray.any() else corpus
    )


def locate_places(corpus: Corpus, positions: pd.DataFrame) -> Corpus:
    """The corpus with some of its places put in the user's regions. The grid is laid afterwards.

    Districts go by ``positions``, which have a home to 350 m. Finer regions go by what is stored.
    """
    rows = pd.Index(corpus.places["place_id"]).get_indexer(positions["place_id"])
    stored = corpus.places.iloc[rows]
    districts = homes.districts(corpus)
    finer = ~districts & ~corpus.on_grid
    held = inside_regions(positions, corpus, districts)
    held += scaled(inside_regions(stored, corpus, finer), columns=homes.near(stored))
    held = moved(held, np.arange(len(corpus.regions)), rows, corpus.region_places.shape)
    others = ~np.isin(np.arange(len(corpus.places)), rows)
    held += scaled(corpus.region_places, columns=others)

    regions = corpus.regions.assign(geometry=corpus.geometries)
    middles = positions.set_axis(rows)[stored["home"]]
    cells = pd.Series(grid.cells_of(middles["lat"], middles["lon"], HOMES), middles.index)
    held += homes.at_edges(held, corpus.public, cells, regions[districts])
    held += homes.at_edges(held, corpus.public, homes.near_cells(stored), regions[finer])
    return corpus.changed(region_places=held)
