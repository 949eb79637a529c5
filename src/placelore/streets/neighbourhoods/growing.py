"""Sharing the blocks out among the seeds.

A block goes to the seed from which the way to it is shortest, where crossing water, a railway or
a main road counts as a detour. Borders are then moved out to the main roads, and straightened. An
array of ``owners`` has the seed of each block, or -1.
"""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from placelore.streets.neighbourhoods.blocks import BARRIERS_KM, Blocks, components
from placelore.streets.neighbourhoods.seeds import usefulness

_SHORE_KM = 0.6  # The detour for going on to water, and again for leaving it.
# Ground with no streets, such as a ravine or a park, parts quarters too. A block of this size is
# such ground, and a way across it counts this much longer.
_OPEN_BLOCK_KM2 = 0.1
_OPEN_GROUND_DETOUR = 0.7
_NARROWEST_HOME_KM = 0.02  # No seed lives between the two sides of a dual carriageway.
_SHORTEST_KM = 1e-6
_CORE_KM = 0.12
_SEED_KM = 0.3  # A seed that is in no block takes the nearest within this distance.

# Seeds too small to be useful are dropped in turns, as their ground may make a neighbour useful.
_USEFULNESS_BY_TURN = (0.15, 0.3, 0.45, 0.6, 0.8, 1.0)
_USEFULNESS_ALONE = 0.6  # This is enough for a village that has no neighbour to join.

# What main roads enclose goes to one seed. Another gives up no more than this for it.
_MOST_CEDED_KM2 = 0.5
_MOST_CEDED_SHARE = 0.35
_FURTHEST_RATIO = 1.9  # Nor ground that lies this many times further from the other seed.
_ENCLOSING = ("primary", "tertiary")
_MOSTLY = 0.6  # A side is a road if its barrier has this share of the road's.

_STRAIGHTENING_PASSES = 12
_HALF_BOND_KM = 0.04  # A barrier of this size holds two blocks together half as firmly as none.
_LARGEST_MOVED_KM2 = 0.15
_SMALLEST_PART_KM2 = 0.01  # Of those that lie apart from a neighbourhood's largest.


def grown(blocks: Blocks, seeds: pd.DataFrame) -> pd.Series:
    """Return the polygon of each seed that gets ground worth having.

    Ground worth having that no seed can reach follows, under numbers past those of the seeds.
    """
    table = blocks.table
    exact = seeds[seeds["exact"]]
    seed_of_boundary = pd.Series(exact.index, exact["boundary"])
    exact_owners = table["boundary"].map(seed_of_boundary).fillna(-1).to_numpy(int)
    is_free = exact_owners < 0
    # Nothing grows across a boundary.
    sides = blocks.sides
    boundary = table["boundary"].to_numpy()
    is_open = is_free[sides["first"]] & (boundary[sides["first"]] == boundary[sides["second"]])
    sides = _with_ways(table, sides[is_open])

    homes = _home_blocks(blocks, seeds[~seeds["exact"]], is_free)
    starts = _starts(blocks, sides, seeds, homes)
    piece = pd.Series(components(sides, len(table)))
    for least in _USEFULNESS_BY_TURN:
        owners = _nearest(sides, len(table), starts)
        is_alone = ~homes.map(piece).duplicated(keep=False) & (seeds["name"][homes.index] != "")
        needed = np.where(is_alone, min(least, _USEFULNESS_ALONE), least)
        homes = homes[_usefulness(table, owners, seeds)[homes.index] >= needed]
        starts = starts[starts["seed"].isin(homes.index)]
    owners = _nearest(sides, len(table), starts)
    owners[homes] = homes.index

    for road in _ENCLOSING:
        owners = _out_to_roads(table, sides, owners, homes, _MOSTLY * BARRIERS_KM[road])
    owners = _straightened(table, sides, owners, homes)
    # A seed may have lost most of its ground by now.
    homes = homes[_usefulness(table, owners, seeds)[homes.index] >= _USEFULNESS_ALONE]
    owners = _in_one_piece(sides, owners, homes)
    owners = np.where(is_free, owners, exact_owners)
    owners = _with_enclaves(table, sides, owners, len(seeds))
    return _dissolved(blocks, np.where(table["is_water"], -1, owners))


def _with_ways(table: pd.DataFrame, sides: pd.DataFrame) -> pd.DataFrame:
    """Count shores as barriers, and add the ``way_km`` across each side."""
    first = table.iloc[sides["first"]].set_axis(sides.index)
    second = table.iloc[sides["second"]].set_axis(sides.index)
    barrier_km = sides["barrier_km"] + _SHORE_KM * (first["is_water"] != second["is_water"])
    way_km = barrier_km + _SHORTEST_KM
    for block in (first, second):
        openness = (block["km2"] / _OPEN_BLOCK_KM2).clip(upper=1)
        km = np.hypot(block["x"] - sides["x"], block["y"] - sides["y"])
        way_km += km * (1 + _OPEN_GROUND_DETOUR * openness)
    return sides.assign(barrier_km=barrier_km, way_km=way_km)


def _home_blocks(blocks: Blocks, seeds: pd.DataFrame, is_free: np.ndarray) -> pd.Series:
    """Return the block of each seed that has one to itself. The weightier seed comes first."""
    may_be_home = is_free & ~blocks.table["is_water"].to_numpy()
    widths = 2 * shapely.area(blocks.faces) / shapely.length(blocks.faces)
    faces = np.flatnonzero(may_be_home[blocks.block_of_face] & (widths >= _NARROWEST_HOME_KM))
    points = shapely.points(seeds[["x", "y"]].to_numpy(float))
    tree = shapely.STRtree(blocks.faces[faces])
    seed_rows, nearest = tree.query_nearest(points, _SEED_KM, all_matches=False)
    homes = pd.Series(blocks.block_of_face[faces[nearest]], seeds.index[seed_rows])
    return homes.drop_duplicates()


def _starts(
    blocks: Blocks, sides: pd.DataFrame, seeds: pd.DataFrame, homes: pd.Series
) -> pd.DataFrame:
    """Return the ``seed, block, km`` from which the seeds set out.

    A quarter's point often lies on its high street. So it starts on both sides of any road close
    by, though not of a greater barrier.
    """
    points = shapely.points(seeds.loc[homes.index, ["x", "y"]].to_numpy(float))
    rows, faces = shapely.STRtree(blocks.faces).query(points, "dwithin", _CORE_KM)
    rows = np.concatenate([rows, np.arange(len(homes))])
    near = np.concatenate([blocks.block_of_face[faces], homes])
    is_crossed = sides["barrier_km"] < _MOSTLY * BARRIERS_KM["motorway"]
    enclosure = components(sides[is_crossed], len(blocks.table))
    is_open = enclosure[near] == enclosure[homes.to_numpy()[rows]]

    middles = shapely.points(blocks.table[["x", "y"]].to_numpy()[near])
    km = shapely.distance(points[rows], middles) - seeds["lead_km"][homes.index].to_numpy()[rows]
    return pd.DataFrame({"seed": homes.index[rows], "block": near, "km": km})[is_open]


def _nearest(sides: pd.DataFrame, count: int, starts: pd.DataFrame) -> np.ndarray:
    """Give each block to the seed of the nearest start, counting the ``km`` that it begins with."""
    if not len(starts):
        return np.full(count, -1)
    # Each start is entered from a node of its own, by a way that must have some length.
    entries = count + np.arange(len(starts))
    entry_km = starts["km"] - starts["km"].min() + _SHORTEST_KM
    origins = np.concatenate([sides["first"], entries]).astype(np.int32)
    ends = np.concatenate([sides["second"], starts["block"]]).astype(np.int32)
    km = np.concatenate([sides["way_km"], entry_km])
    size = count + len(starts)
    ways = sparse.csr_array((km, (origins, ends)), shape=(size, size))
    _, _, sources = dijkstra(ways, indices=entries, min_only=True, return_predecessors=True)

    owners = np.full(count, -1)
    is_reached = sources[:count] >= 0
    owners[is_reached] = starts["seed"].to_numpy()[sources[:count][is_reached] - count]
    return owners


def _usefulness(table: pd.DataFrame, owners: np.ndarray, seeds: pd.DataFrame) -> np.ndarray:
    is_held = (owners >= 0) & ~table["is_water"].to_numpy()
    places = np.bincount(owners[is_held], table["places"][is_held], len(seeds))
    km2 = np.bincount(owners[is_held], table["km2"][is_held], len(seeds))
    return usefulness(places, km2, (seeds["name"] != "").to_numpy())


def _out_to_roads(
    table: pd.DataFrame, sides: pd.DataFrame, owners: np.ndarray, homes: pd.Series, road_km: float
) -> np.ndarray:
    """Give what barriers of some size enclose to the seed that has most of it."""
    enclosure = components(sides[sides["barrier_km"] < road_km], len(table))
    blocks = pd.DataFrame({"enclosure": enclosure, "owner": owners, "km2": table["km2"]})
    blocks["is_home"] = blocks.index.isin(homes)
    by_share = blocks.groupby(["enclosure", "owner"])
    share_km2 = by_share["km2"].transform("sum")
    owned_km2 = blocks.groupby("owner")["km2"].transform("sum")
    largest = share_km2.groupby(enclosure).transform("idxmax").to_numpy()

    is_ceded = (share_km2 <= _MOST_CEDED_KM2) & (share_km2 <= _MOST_CEDED_SHARE * owned_km2)
    is_ceded &= ~by_share["is_home"].transform("any")
    # Where several seeds lie in one enclosure, the largest may be nowhere near.
    is_ceded &= blocks.groupby("enclosure")["is_home"].transform("sum") <= 1
    # Nor may a long enclosure carry a neighbourhood far past its neighbour.
    points = table[["x", "y"]].to_numpy()
    centres = table[["x", "y"]].reindex(homes).set_axis(homes.index)
    km_to_own = np.linalg.norm(points - centres.reindex(owners).to_numpy(), axis=1)
    km_to_largest = np.linalg.norm(points - centres.reindex(owners[largest]).to_numpy(), axis=1)
    blocks["excess"] = (km_to_largest - _FURTHEST_RATIO * km_to_own - _CORE_KM) * blocks["km2"]
    is_ceded &= blocks.groupby(["enclosure", "owner"])["excess"].transform("sum") <= 0
    return np.where(is_ceded, owners[largest], owners)


def _straightened(
    table: pd.DataFrame, sides: pd.DataFrame, owners: np.ndarray, homes: pd.Series
) -> np.ndarray:
    """Move blocks to the seed that they are most bound to, which makes borders short."""
    first = sides["first"].to_numpy()
    second = sides["second"].to_numpy()
    bonds = (sides["km"] / (1 + sides["barrier_km"] / _HALF_BOND_KM)).to_numpy()
    may_move = (table["km2"] <= _LARGEST_MOVED_KM2).to_numpy() & ~table.index.isin(homes)
    random = np.random.default_rng(0)
    owners = owners.copy()
    for _ in range(_STRAIGHTENING_PASSES):
        is_on_border = np.zeros(len(table), bool)
        is_on_border[first[owners[first] != owners[second]]] = True
        # If all moved at once, two blocks could change places for ever.
        has_turn = is_on_border & may_move & (random.random(len(table)) < 1 / 2)
        rows = np.flatnonzero(has_turn[first])
        ties = pd.DataFrame({"block": first[rows], "owner": owners[second[rows]]})
        ties = ties.assign(bond=bonds[rows]).groupby(["block", "owner"], as_index=False).sum()
        firmest = ties.sort_values("bond", kind="stable").drop_duplicates("block", keep="last")
        owners[firmest["block"]] = firmest["owner"]
    return owners


def _in_one_piece(sides: pd.DataFrame, owners: np.ndarray, homes: pd.Series) -> np.ndarray:
    """Give the blocks that are cut off from their seed to the neighbourhoods beside them."""
    is_inner = owners[sides["first"]] == owners[sides["second"]]
    piece = components(sides[is_inner], len(owners))
    is_attached = np.isin(piece, piece[homes])
    attached = pd.DataFrame({"seed": owners, "block": np.arange(len(owners)), "km": 0.0})
    return _nearest(sides, len(owners), attached[is_attached])


def _with_enclaves(
    table: pd.DataFrame, sides: pd.DataFrame, owners: np.ndarray, first_number: int
) -> np.ndarray:
    """Number the pieces of ground that have no seed, and are useful all the same."""
    piece = components(sides, len(table))
    is_left = (owners < 0) & ~table["is_water"].to_numpy()
    places = np.bincount(piece, table["places"] * is_left)
    km2 = np.bincount(piece, table["km2"] * is_left)
    is_useful = usefulness(places, km2, np.zeros(len(km2), bool)) >= 1
    return np.where(is_left & is_useful[piece], first_number + piece, owners)


def _dissolved(blocks: Blocks, owners: np.ndarray) -> pd.Series:
    polygons = {}
    face_owners = pd.Series(owners[blocks.block_of_face])
    for seed, faces in face_owners[face_owners >= 0].groupby(face_owners):
        parts = shapely.get_parts(shapely.coverage_union_all(blocks.faces[faces.index]))
        km2 = shapely.area(parts)
        parts = parts[km2 >= min(_SMALLEST_PART_KM2, km2.max())]
        polygons[seed] = shapely.multipolygons(parts) if len(parts) > 1 else parts[0]
    return pd.Series(polygons, dtype=object)
