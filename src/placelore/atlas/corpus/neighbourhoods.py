"""The layer of named neighbourhoods, which an atlas gets if it has streets and no regions.

Their shapes follow from the street map and the public places alone. They are then added as any
later regions are, so they show no more of a text or a home than the corpus stores.
"""

import numpy as np
import pandas as pd
import regex
import shapely

from placelore import runtime
from placelore.atlas.corpus import merge
from placelore.atlas.corpus.corpus import NEIGHBOURHOOD_LAYER, Corpus
from placelore.errors import InputError
from placelore.inputs.options import ReadOptions
from placelore.spatial.shapes import area_km2, mended
from placelore.spatial.sphere import KM_A_DEGREE
from placelore.streets.extent import extent_of
from placelore.streets.neighbourhoods.drawing import neighbourhoods
from placelore.text import TEXT
from placelore.text.tokens import fold

_MOSTLY_NEW = 0.5  # With less than this share on new ground, an area is one that the atlas has.
_SAME_GROUND = 0.7
_SLIVER_KM = 0.03  # Two drawings of one border differ by strips of up to twice this width.
_SMALLEST_GAIN_KM2 = 0.02


def lay(corpus: Corpus, earlier: Corpus) -> Corpus:
    """Return the corpus with neighbourhoods on the built-up ground that has none yet.

    Those that it has keep their ids and all their ground. One that the edge of an extract had cut
    grows into the next extract, unless it has attributes or trips.

    Args:
        corpus: The corpus with the streets and the grid of this run.
        earlier: The corpus before this run.
    """
    has_own_regions = not (corpus.on_grid | corpus.is_drawn).all()
    if corpus.streets is None or corpus.streets is earlier.streets:
        return corpus
    if has_own_regions and not corpus.has_neighbourhoods:
        return corpus

    with runtime.progress("Drawing neighbourhoods"):
        drawn = neighbourhoods(corpus.streets, corpus.places[corpus.public], corpus.within)
    # The street map reaches further than the data may.
    cells = shapely.STRtree(corpus.geometries[corpus.on_grid])
    near_data, _ = cells.query(drawn["geometry"].to_numpy(), "intersects")
    drawn = drawn.iloc[np.unique(near_data)].reset_index(drop=True)

    corpus = _renamed(corpus, drawn)
    old = corpus.regions[["id", "name"]].assign(geometry=corpus.geometries)[corpus.is_drawn]
    grown = old.head(0)
    if len(old):
        drawn, grown = _changes(drawn, old.reset_index(drop=True), earlier)
    drawn = drawn.assign(id=_ids(drawn["name"], old["id"]))
    drawn = drawn[~drawn["id"].isin(corpus.removed_cells)]
    regions = pd.concat([grown, drawn], ignore_index=True).assign(layer=NEIGHBOURHOOD_LAYER)
    if not len(regions):
        return corpus
    return merge.add_regions(corpus, regions).changed(has_neighbourhoods=True)


def giving_way(corpus: Corpus, regions: pd.DataFrame, options: ReadOptions) -> Corpus:
    """Return the corpus without its drawn neighbourhoods, if the user's layer has their name."""
    if not corpus.has_neighbourhoods or not (regions["layer"] == NEIGHBOURHOOD_LAYER).any():
        return corpus
    if _are_zones(corpus.regions["id"][corpus.is_drawn], corpus).any():
        raise InputError(
            f"The atlas has a layer {NEIGHBOURHOOD_LAYER} from its extract, with attributes or "
            "trips. Rename the file, whose stem is the layer."
        )
    count = corpus.is_drawn.sum()
    options.note("regions", f"they replace the {count:,} that were drawn from the extract")
    return merge.remove_regions(corpus, corpus.is_drawn).changed(has_neighbourhoods=False)


def _renamed(corpus: Corpus, drawn: pd.DataFrame) -> Corpus:
    """Return the corpus with the new name of each neighbourhood that is drawn as it was."""
    names = corpus.regions["name"]
    old_rows = np.flatnonzero(corpus.is_drawn & ~names.isin(drawn["name"]))
    drawn = drawn[~drawn["name"].isin(names[corpus.is_drawn])]
    old = corpus.geometries[old_rows]
    new = drawn["geometry"].to_numpy()
    old_of_pair, new_of_pair = shapely.STRtree(new).query(old, "intersects")
    old = old[old_of_pair]
    new = new[new_of_pair]
    common = shapely.area(shapely.intersection(old, new))
    is_same = common >= _SAME_GROUND * np.maximum(shapely.area(old), shapely.area(new))
    if not is_same.any():
        return corpus
    regions = corpus.regions.copy()
    new_names = drawn["name"].to_numpy()[new_of_pair[is_same]]
    regions.loc[old_rows[old_of_pair[is_same]], "name"] = new_names
    return corpus.changed(regions=regions)


def _are_zones(ids: pd.Series, corpus: Corpus) -> np.ndarray:
    zone_ids = [] if corpus.zones is None else corpus.zones.table["id"]
    return ids.isin(zone_ids).to_numpy()


def _ids(names: pd.Series, taken: pd.Series) -> pd.Series:
    """Spell each name as an id, such as "neighbourhoods/ciudad-jardin", that no other has."""
    used = set(taken)
    ids = []
    for name in names.tolist():
        words = regex.findall(r"[\p{L}\p{M}\p{N}]+", name)
        value = "-".join(fold(word) for word in words) or "area"
        region_id = f"{NEIGHBOURHOOD_LAYER}/{value}"
        number = 1
        while region_id in used:
            number += 1
            region_id = f"{NEIGHBOURHOOD_LAYER}/{value}-{number}"
        used.add(region_id)
        ids.append(region_id)
    return pd.Series(ids, names.index, dtype=TEXT)


def _changes(
    drawn: pd.DataFrame, old: pd.DataFrame, earlier: Corpus
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Set a new drawing against the old neighbourhoods.

    Returns:
        The ``name, geometry`` of those to add, and the ``id, name, geometry`` of those that grow.
    """
    assert earlier.streets is not None
    old_extent = extent_of(earlier.streets)
    old_shapes = old["geometry"].to_numpy()
    tree = shapely.STRtree(old_shapes)
    may_grow = ~_are_zones(old["id"], earlier)

    added = []
    gains: dict[int, list[shapely.Geometry]] = {}
    for name, shape in zip(drawn["name"], drawn["geometry"], strict=True):
        beside = tree.query(shape, "intersects")
        if not len(beside):
            added.append((name, shape))
            continue
        fresh = _without_slivers(shape.difference(shapely.union_all(old_shapes[beside])))
        if fresh.is_empty:
            continue
        namesakes = beside[old["name"].to_numpy()[beside] == name]
        if not len(namesakes) and fresh.area >= _MOSTLY_NEW * shape.area:
            added.append((name, fresh))
            continue
        gain = _without_slivers(fresh.difference(old_extent))
        if gain.is_empty:
            continue
        heirs = namesakes if len(namesakes) else beside
        heirs = heirs[may_grow[heirs]]
        if len(heirs):
            overlaps = shapely.area(shapely.intersection(old_shapes[heirs], shape))
            gains.setdefault(int(heirs[overlaps.argmax()]), []).append(gain)
        else:
            added.append((name, gain))

    grown = old.iloc[list(gains)]
    unions = [shapely.union_all([old_shapes[row], *parts]) for row, parts in gains.items()]
    table = pd.DataFrame(added, columns=["name", "geometry"]).astype({"name": TEXT})
    return table, grown.assign(geometry=mended(unions))


def _without_slivers(shape: shapely.Geometry) -> shapely.Geometry:
    """Keep the parts of a shape that are neither tiny nor mere strips."""
    parts = shapely.get_parts(shape)
    parts = parts[area_km2(parts) >= _SMALLEST_GAIN_KM2]
    is_wide = ~shapely.is_empty(shapely.buffer(parts, -_SLIVER_KM / KM_A_DEGREE))
    return shapely.union_all(parts[is_wide])
