"""Adding regions, places and words to a corpus, and taking them out."""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from placelore.atlas.corpus import homes, locating
from placelore.atlas.corpus.corpus import MATRICES, Corpus, Shapes
from placelore.atlas.corpus.locating import inside, inside_regions, moved, stacked
from placelore.atlas.corpus.privacy import HOMES, MIN_PEOPLE
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.linalg import matrix_of, scaled
from placelore.spatial import adjacency, grid, shapes
from placelore.streets.extent import reaches
from placelore.streets.model import StreetMap
from placelore.text import TEXT, is_among
from placelore.text.contacts import scrub

_SAME_GROUND = 0.99  # A region is redrawn if its two shapes share less of their area.
_SAME_DECIMALS = 6  # Polygons are one if their centres and areas agree to so many decimals.
_PLACE_TEXTS = ["name", "category", "description"]


def check_region_ids(corpus: Corpus, regions: pd.DataFrame, options: ReadOptions) -> None:
    """Refuse regions that have the ids of others elsewhere, and tell of those that are redrawn."""
    rows = pd.Index(corpus.regions["id"]).get_indexer(regions["id"])
    known = regions[rows >= 0]
    if not len(known):
        return
    old = corpus.geometries[rows[rows >= 0]]
    new = known["geometry"].to_numpy()
    shared_area = shapely.area(shapely.intersection(old, new))
    elsewhere = known["id"][shared_area == 0]
    if len(elsewhere) > max(1, len(known) / 2):
        raise InputError(
            f"{len(elsewhere):,} of these regions have the id of another region elsewhere in the "
            f"atlas, such as {elsewhere.iloc[0]}. Rename the file, whose stem is the layer."
        )
    larger_area = np.maximum(shapely.area(old), shapely.area(new))
    redrawn = shared_area < _SAME_GROUND * larger_area
    if redrawn.any():
        note = f"{redrawn.sum():,} are redrawn"
        if corpus.zones is not None:
            note += ", and keep the attributes and trips that were given for their old shapes"
        options.note("regions", note)


def add_regions(corpus: Corpus, regions: pd.DataFrame, texts: bool = True) -> Corpus:
    """Return the corpus with more regions. One with a known id replaces the old one.

    Args:
        corpus: The corpus.
        regions: Their ``id``, ``layer``, ``name`` and ``geometry``.
        texts: Whether they get shares of the cells of texts.
    """
    polygons = regions["geometry"].to_numpy()
    kept = np.flatnonzero(~is_among(corpus.regions["id"], regions["id"]))
    lat, lon = shapes.centres(polygons)
    area_km2 = shapes.area_km2(polygons)
    table = regions[["id", "layer", "name"]].assign(lat=lat, lon=lon, area_km2=area_km2)

    places = _places_in(corpus, regions)
    cells = sparse.csr_array((len(table), len(corpus.cells)))
    if texts:
        cells = _later_shares(corpus.cells, polygons, table["area_km2"].to_numpy())
    # Polygons that the corpus had already keep their counts, which were of exact positions.
    same = _same_polygons(corpus.regions, table)
    is_fresh = np.diff(same.indptr) == 0
    places = scaled(places, is_fresh) + same @ corpus.region_places
    cells = scaled(cells, is_fresh) + same @ corpus.region_cells

    grown = corpus.changed(
        regions=pd.concat([corpus.regions.iloc[kept], table], ignore_index=True),
        shapes=_joined_shapes(corpus, kept, polygons),
        neighbours=_joined_neighbours(corpus, kept, polygons),
        region_places=stacked(corpus.region_places[kept], places),
        region_cells=stacked(corpus.region_cells[kept], cells),
    )
    old_layers = corpus.regions["layer"][~corpus.on_grid].unique()
    extended = set(old_layers) & set(table["layer"].unique())
    return _with_homes_again(grown, extended) if extended else grown


def _places_in(corpus: Corpus, regions: pd.DataFrame) -> sparse.csr_array:
    """New regions × the corpus's places, under the rules for homes."""
    polygons = regions["geometry"].to_numpy()
    held = inside(corpus.places, polygons, regions["layer"])
    held = scaled(held, columns=homes.near(corpus.places))
    held = held + homes.lone_in(corpus, polygons)
    home_cells = homes.near_cells(corpus.places)
    return held + homes.at_edges(held, corpus.public, home_cells, regions.reset_index(drop=True))


def _later_shares(cells: pd.DataFrame, polygons: np.ndarray, km2: np.ndarray) -> sparse.csr_array:
    """As ``ground_shares``, but a wide cell gives nothing to a polygon far smaller than itself.

    Its texts may all lie kilometres away, and a build with that polygon would give it none.
    """
    shares = sparse.coo_array(locating.ground_shares(cells, polygons))
    radius_km = cells["radius_km"].to_numpy()[shares.col]
    kept = (radius_km < locating.SPREAD_KM) | (km2[shares.row] >= radius_km**2)
    return matrix_of(shares.row[kept], shares.col[kept], shares.data[kept], shares.shape)


def _same_polygons(old_regions: pd.DataFrame, new_regions: pd.DataFrame) -> sparse.csr_array:
    """New × old regions: the first old one that has the same centre and area."""

    def keys(regions: pd.DataFrame) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(regions[["lat", "lon", "area_km2"]].round(_SAME_DECIMALS))

    old = keys(old_regions)
    distinct = np.flatnonzero(~old.duplicated())
    match = old[distinct].get_indexer(keys(new_regions))
    known = np.flatnonzero(match >= 0)
    ones = np.ones(len(known), np.float32)
    return matrix_of(known, distinct[match[known]], ones, (len(new_regions), len(old_regions)))


def _joined_shapes(corpus: Corpus, kept: np.ndarray, polygons: np.ndarray) -> Shapes:
    """The shapes of the regions that are kept, and then the new polygons."""
    wkb = shapely.to_wkb(polygons, output_dimension=2, byte_order=1)
    tables = [corpus.shapes.table.iloc[kept], pd.DataFrame({"wkb": wkb})]
    joined = Shapes(pd.concat(tables, ignore_index=True))
    # The polygons need not be parsed again.
    vars(joined)["geometries"] = np.concatenate([corpus.geometries[kept], polygons])
    return joined


def _joined_neighbours(corpus: Corpus, kept: np.ndarray, polygons: np.ndarray) -> sparse.csr_array:
    """The neighbours among the regions that are kept and the new polygons."""
    across = sparse.csr_array((len(polygons), 0))
    if len(kept):
        across = adjacency.between(polygons, corpus.geometries[kept])
    among_old = corpus.neighbours[kept][:, kept]
    among_new = adjacency.neighbours(polygons)
    blocks = [[among_old, across.T], [across, among_new]]
    return sparse.block_array(blocks, format="csr", dtype=np.int8)


def _with_homes_again(corpus: Corpus, layers: set[str]) -> Corpus:
    """A layer that has grown has other edges, so its homes are put in its regions afresh."""
    home_cells = homes.near_cells(corpus.places)
    rows = home_cells.index.to_numpy()
    among = corpus.regions["layer"].isin(layers).to_numpy()
    other_places = ~corpus.places.index.isin(rows)
    held = locating.stored_places_in(corpus, rows, among)
    held += scaled(corpus.region_places, ~among) + scaled(corpus.region_places, among, other_places)
    regions = corpus.regions.assign(geometry=corpus.geometries)[among]
    held += homes.at_edges(held, corpus.public, home_cells, regions)
    return corpus.changed(region_places=held)


def limits_of_later_regions(
    earlier: Corpus, polygons: np.ndarray, streets: StreetMap | None
) -> list[str]:
    """Return notes on what some polygons lack, because they came after the data of a corpus."""
    if not len(polygons):
        return []
    estimated = []
    if len(earlier.cells):
        estimated.append("texts")
    if not earlier.public.all():
        estimated.append("homes")
    if earlier.zones is not None and earlier.zones.trips is not None:
        estimated.append("trips")
    notes = []
    if estimated:
        notes.append(
            f"{len(polygons):,} are new, so their earlier {' and '.join(estimated)} are estimates: "
            "the atlas keeps those only by area"
        )
    beyond = 0 if streets is None else int((~reaches(streets, polygons)).sum())
    if beyond:
        notes.append(f"{beyond:,} lie beyond the street map, which `update --streets` extends")
    return notes


def remove_regions(corpus: Corpus, gone: np.ndarray) -> Corpus:
    """Return the corpus without the regions of a mask. Their places and texts stay."""
    kept = np.flatnonzero(~gone)
    laid = corpus.regions["id"][gone & (corpus.on_grid | corpus.is_drawn)]
    return corpus.changed(
        removed_cells=[*corpus.removed_cells, *laid],
        regions=corpus.regions.iloc[kept].reset_index(drop=True),
        shapes=Shapes(corpus.shapes.table.iloc[kept].reset_index(drop=True)),
        neighbours=corpus.neighbours[kept][:, kept],
        region_places=corpus.region_places[kept],
        region_cells=corpus.region_cells[kept],
    )


def add_words(corpus: Corpus, labels: pd.Series) -> Corpus:
    """Return the corpus with more words, given as usual spellings indexed by folded ones."""
    new = labels[corpus.word_index.get_indexer(labels.index) < 0]
    if corpus.fixed_words or not len(new):
        return corpus
    table = pd.DataFrame({"word": new.index, "label": new.array, "texts": 0})
    words = pd.concat([corpus.words, table]).sort_values("word", ignore_index=True)
    return _with_words(corpus, words)


def _with_words(corpus: Corpus, words: pd.DataFrame) -> Corpus:
    """The corpus with another vocabulary, which is sorted."""
    numbers = pd.Index(words["word"]).get_indexer(corpus.word_index)
    size = len(words)
    matrices = {"word_pairs": moved(corpus.word_pairs, numbers, numbers, (size, size))}
    for name, (rows, columns) in MATRICES.items():
        if columns == "words" and rows != "words":
            matrix = getattr(corpus, name)
            height = matrix.shape[0]
            matrices[name] = moved(matrix, np.arange(height), numbers, (height, size))
    return corpus.changed(words=words, **matrices)


def _without_stray_words(corpus: Corpus) -> Corpus:
    """The corpus less the words that were kept only for a place which no longer has them."""
    if corpus.fixed_words:
        return corpus
    of_places = (corpus.category_words + corpus.name_words).sum(axis=0) > 0
    kept = of_places | (corpus.words["texts"].to_numpy() >= MIN_PEOPLE)
    if kept.all():
        return corpus
    return _with_words(corpus, corpus.words[kept].reset_index(drop=True))


def scrubbed(places: pd.DataFrame) -> pd.DataFrame:
    """Return places as they were read, less their contact details."""
    table = places[["place_id", "lat", "lon", *_PLACE_TEXTS]].copy()
    for column in _PLACE_TEXTS:
        codes, values = pd.factorize(table[column])
        clean = pd.Index([scrub(value) for value in values.tolist()], dtype=TEXT)
        table[column] = clean[codes]
    return table


def set_places(corpus: Corpus, places: pd.DataFrame) -> Corpus:
    """Return the corpus with another table of places. Old ones keep their reviews and regions."""
    from placelore.text.bags import bags

    places = places.sort_values("place_id", ignore_index=True)
    names = places["name"] + " " + places["description"]
    tokenised = bags(pd.concat([places["category"], names]), corpus.tokeniser)
    corpus = add_words(corpus, tokenised.labels())

    place_count = len(places)
    word_count = len(corpus.words)
    region_count = len(corpus.regions)
    word_numbers = corpus.word_index.get_indexer(tokenised.words)
    words = tokenised.ones(word_numbers, word_count)[tokenised.rows]
    rows = pd.Index(places["place_id"]).get_indexer(corpus.places["place_id"])
    reviews = moved(corpus.review_words, rows, np.arange(word_count), (place_count, word_count))
    held = moved(corpus.region_places, np.arange(region_count), rows, (region_count, place_count))
    corpus = corpus.changed(
        places=places,
        category_words=words[:place_count],
        name_words=words[place_count:],
        review_words=reviews,
        region_places=held,
    )
    return _without_stray_words(corpus)


def locate_places(corpus: Corpus, positions: pd.DataFrame) -> Corpus:
    """Return the corpus with some of its places put in the user's regions, but not in the grid.

    Districts go by ``positions``, which have a home to 350 m. Finer regions go by what is stored.
    """
    rows = pd.Index(corpus.places["place_id"]).get_indexer(positions["place_id"])
    stored = corpus.places.iloc[rows]
    districts = homes.districts(corpus)
    finer = ~districts & ~corpus.on_grid
    held = inside_regions(positions, corpus, districts)
    held += scaled(inside_regions(stored, corpus, finer), columns=homes.near(stored))
    held = moved(held, np.arange(len(corpus.regions)), rows, corpus.region_places.shape)
    other_places = ~np.isin(np.arange(len(corpus.places)), rows)
    held += scaled(corpus.region_places, columns=other_places)

    # A home on the edge of a city stays in it, though the middle of its cell lies outside.
    regions = corpus.regions.assign(geometry=corpus.geometries)
    middles = positions.set_axis(rows)[stored["home"]]
    cells = pd.Series(grid.cells_of(middles["lat"], middles["lon"], HOMES), middles.index)
    held += homes.at_edges(held, corpus.public, cells, regions[districts])
    held += homes.at_edges(held, corpus.public, homes.near_cells(stored), regions[finer])
    return corpus.changed(region_places=held)
