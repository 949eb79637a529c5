"""Grouping regions into types: by their classes, by their vectors alone, or into districts."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas.regions import character
from placelore.atlas.typology import labels
from placelore.atlas.typology.classes import FAMILIES
from placelore.atlas.typology.survey import Survey
from placelore.linalg import grouping, matrix_of, shares, unit

MOST_BY_DEFAULT = 9  # So many colours can be told apart on a map.

_FEWEST_BY_DEFAULT = 2
_RESTARTS = 5  # Of k-means.
_DISTINCT_DECIMALS = 4  # Vectors that agree this far are one point to k-means.
# Without a number of types, a class needs this share of the city to be a type. A type is split only
# if it has the second share, and each part the third.
_LEAST_CLASS_SHARE = 0.015
_LEAST_SPLIT_SHARE = 0.15
_LEAST_PART_SHARE = 0.04
_FEWEST_IN_A_PART = 3
# Against 1 for the character, when a rare class is shared out.
_FORM_LENGTH = 2
_FAMILY_LENGTH = 10
_JUNIOR_WEIGHT = 0.4  # Of a class that is not the largest of its family.
_WARD_DIMENSIONS = 24
_FAR_APART = 1e6  # In the units of the vectors, whose length is about one.


def usual_count(region_count: int) -> int:
    """Return a number of groups for some regions, by the rule of thumb √(n / 2)."""
    rule_of_thumb = round(np.sqrt(region_count / 2))
    return int(np.clip(rule_of_thumb, _FEWEST_BY_DEFAULT, MOST_BY_DEFAULT))


def by_vectors(vectors: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return each region's cluster by k-means. There are fewer than ``k`` if few regions differ."""
    from sklearn.cluster import KMeans

    count = min(k, _distinct_count(vectors))
    with runtime.one_thread():
        return KMeans(count, n_init=_RESTARTS, random_state=seed).fit_predict(vectors)


def _distinct_count(vectors: np.ndarray) -> int:
    # Adding zero turns a negative zero into a plain one.
    return len({row.tobytes() for row in vectors.round(_DISTINCT_DECIMALS) + 0.0})


def by_classes(
    survey: Survey, classes: np.ndarray, vectors: np.ndarray, k: int | None, seed: int
) -> np.ndarray:
    """Return each region's type. The classes are the first types, and are then merged or split."""
    types, names = pd.factorize(classes, sort=True)
    kept = _classes_kept(names, types, survey.places, k)

    # A region of a rare class stays in its family, with a type that is built like it.
    akin_by = [vectors, *(_FAMILY_LENGTH * np.isin(classes, family) for family in FAMILIES)]
    if not survey.form.empty:
        akin_by.append(_FORM_LENGTH * unit(character.of_form(survey.form)))
    types = _merged_into(kept, types, np.column_stack(akin_by))

    traits = labels.traits(survey)
    while types.max() + 1 < (k or MOST_BY_DEFAULT):
        part = _best_part(survey, classes, types, vectors, traits, is_needed=k is not None)
        if part is None and k is not None:
            part = _half_of_widest(types, vectors, seed)
        if part is None:
            break
        types[part] = types.max() + 1
    return types


def _classes_kept(
    names: np.ndarray, types: np.ndarray, places: np.ndarray, k: int | None
) -> np.ndarray:
    """Return the numbers of the classes that become types, given each region's class and places."""
    # A centre has few of a city's regions and many of its places, and either makes it matter.
    region_shares = np.bincount(types) / len(types)
    place_shares = np.bincount(types, places) / max(places.sum(), 1)
    sizes = np.maximum(region_shares, place_shares)
    # The largest class of a family stands for all of it, and the others give way first.
    priorities = sizes.copy()
    for family in FAMILIES:
        is_member = np.isin(names, family)
        if is_member.any():
            priorities[is_member] *= _JUNIOR_WEIGHT
            largest = np.argmax(sizes * is_member)
            sizes[largest] = sizes[is_member].sum()
            priorities[largest] = sizes[largest]
    kept = np.argsort(-priorities, kind="stable")
    if k is None:
        kept = kept[sizes[kept] >= _LEAST_CLASS_SHARE]
    return kept[: k or MOST_BY_DEFAULT]


def _merged_into(kept: np.ndarray, types: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Number the kept types from 0, and give every other region the one whose mean is nearest."""
    centres = (shares(grouping(types, types.max() + 1)) @ vectors)[kept]
    nearest = np.argmax(vectors @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
    numbers = pd.Index(kept).get_indexer(types)
    return np.where(numbers >= 0, numbers, nearest)


def _best_part(
    survey: Survey,
    classes: np.ndarray,
    types: np.ndarray,
    vectors: np.ndarray,
    traits: list[labels.Trait],
    is_needed: bool,
) -> np.ndarray | None:
    """Return the rows of one type that have a trait, such that parting them explains the most.

    This is the monothetic division of Chavent (1998), after which a label is true by construction.
    It explains n₁ n₂ / (n₁ + n₂) × the squared distance between the means of the two parts.
    """
    fewest = _FEWEST_IN_A_PART
    if not is_needed:
        fewest = max(fewest, round(_LEAST_PART_SHARE * len(types)))
    best = None
    most_explained = 0.0
    for number in range(types.max() + 1):
        rows = np.flatnonzero(types == number)
        if not is_needed and len(rows) < _LEAST_SPLIT_SHARE * len(types):
            continue
        name = pd.Series(classes[rows]).mode()[0]
        centred = vectors[rows] - vectors[rows].mean(axis=0)
        for trait in traits:
            holds = trait.holds[rows]
            having = np.count_nonzero(holds)
            lacking = len(rows) - having
            if min(having, lacking) < fewest or not labels.adds_to(trait, name, survey):
                continue
            offset = holds.astype(centred.dtype) @ centred
            explained = float(offset @ offset) * len(rows) / (having * lacking)
            if explained > most_explained:
                most_explained = explained
                best = rows[holds]
    return best


def _half_of_widest(types: np.ndarray, vectors: np.ndarray, seed: int) -> np.ndarray | None:
    """Part the type whose vectors spread most in two, and return the rows of one part."""
    centres = shares(grouping(types, types.max() + 1)) @ vectors
    spreads = np.bincount(types, ((vectors - centres[types]) ** 2).sum(axis=1))
    rows = np.flatnonzero(types == spreads.argmax())
    halves = by_vectors(vectors[rows], 2, seed)
    return rows[halves == 1] if halves.any() else None


def into_districts(
    vectors: np.ndarray, touching: sparse.csr_array, centres: np.ndarray, cities: np.ndarray, k: int
) -> tuple[np.ndarray, int]:
    """Group regions by Ward's method, which may join only those that touch.

    Args:
        vectors: What the regions are compared by.
        touching: Regions × regions.
        centres: Their positions, in kilometres.
        cities: The number of each one's city. There are no more than ``k`` cities.
        k: How many districts to make.

    Returns:
        Each region's district, and how many islands were tied to the nearest shore.
    """
    from sklearn.cluster import AgglomerativeClustering

    if k >= len(vectors):
        return np.arange(len(vectors)), 0
    links, pieces, island_count = _with_islands_tied(touching, centres, cities, k)

    # Ward's method needs one connected graph. So the pieces that must stay apart are chained, and
    # set so far from each other that they would be joined last.
    _, firsts = np.unique(pieces, return_index=True)
    chain = matrix_of(firsts[:-1], firsts[1:], np.ones(len(firsts) - 1), links.shape)
    # A region is blended with its neighbours, so that one odd block does not become a district.
    blended = (vectors + shares(links) @ vectors) / 2
    with runtime.one_thread():
        points = np.column_stack([_principal(blended), _FAR_APART * pieces])
        ward = AgglomerativeClustering(k, connectivity=sparse.csr_matrix(links + chain))
        return ward.fit_predict(points), island_count


def _principal(vectors: np.ndarray) -> np.ndarray:
    centred = (vectors - vectors.mean(axis=0)).astype(np.float64)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ axes[:, -_WARD_DIMENSIONS:]


def _with_islands_tied(
    touching: sparse.csr_array, centres: np.ndarray, cities: np.ndarray, k: int
) -> tuple[sparse.csr_array, np.ndarray, int]:
    """Link each island to the nearest region of a mainland in its city.

    A *mainland* is a connected piece with half the regions of a mean district or more. Each city
    has one at least, and there are no more than ``k``. Any other piece is an island.

    Returns:
        The links, each region's piece now, and the number of islands.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    _, pieces = connected_components(touching, directed=False)
    table = pd.DataFrame({"piece": pieces, "city": cities})
    by_size = table.groupby("piece")["city"].agg(["size", "first"])
    by_size = by_size.sort_values("size", ascending=False, kind="stable")
    is_first = ~by_size["first"].duplicated()
    is_large = by_size["size"] >= len(pieces) / k / 2
    mainlands = by_size.index[is_first].append(by_size.index[is_large & ~is_first])[:k]
    is_mainland = np.isin(pieces, mainlands)

    islanders = np.flatnonzero(~is_mainland)
    shores = np.flatnonzero(is_mainland)
    km, nearest = KDTree(centres[shores]).query(centres[islanders])
    closest = pd.Series(km).groupby(pieces[islanders]).idxmin().to_numpy(int)
    ones = np.ones(len(closest))
    ties = matrix_of(islanders[closest], shores[nearest[closest]], ones, touching.shape)
    links = sparse.csr_array((touching + ties + ties.T) > 0).astype(np.float32)
    _, pieces = connected_components(links, directed=False)
    return links, pieces, len(closest)
