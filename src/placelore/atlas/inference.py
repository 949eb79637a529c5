"""Describing new polygons from what the atlas holds, without training."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas import growth, periods
from placelore.atlas.city import City
from placelore.atlas.describe import describe, document_vectors
from placelore.atlas.pooling import Areas, Pool
from placelore.errors import InputError, UnsupportedError
from placelore.linalg import idf, shares, unit, with_values
from placelore.spatial import adjacency
from placelore.storage import Part, Store


def infer(store: Store, regions: pd.DataFrame) -> Store:
    """The atlas with more regions.

    Its own regions, and what counts as usual in its cities, stay exactly as they are.
    """
    method, old = store.manifest["method"], City(store)
    if "word_vectors" not in store:
        raise UnsupportedError(f"The method {method} cannot describe new regions. The default method can.")
    taken = regions["id"][regions["id"].isin(old.regions["id"])]
    if len(taken):
        raise InputError(
            f"The atlas has {taken.iloc[0]} already. Rename the file, whose stem is the layer, or use `update`."
        )
    city = growth.add_regions(old, regions)
    new = slice(len(old.regions), None)
    overlap = _overlap(regions["geometry"].to_numpy(), old) if "region_links" in store else None
    areas = Areas(city.regions.iloc[new], city.members[new], overlap)
    parts: dict[str, Part] = {}
    for number, spelling in [(None, None), *enumerate(store.manifest["periods"].values())]:

        def saved(name: str, number: int | None = number) -> str:
            return name if number is None else periods.part(number, name)

        pool = Pool(city.during(None if spelling is None else periods.hours(spelling)), areas)
        added: dict[str, Part] = {"region_counts": pool.counts()}
        added |= (
            describe(pool)
            if method == "default"
            else {"region_vectors": _folded_in(pool, store[saved("region_vectors")])}
        )
        parts |= {saved(name): _below(store[saved(name)], part) for name, part in added.items()}
    if overlap is not None:
        parts["region_links"] = _below(store["region_links"], overlap @ store["region_links"])
    if "region_context" in store:
        parts["region_context"] = np.pad(store["region_context"], ((0, len(regions)), (0, 0)))
    return city.store.replace(parts)


def _below(old: Part, new: Part) -> Part:
    return (
        pd.concat([old, new], ignore_index=True)
        if isinstance(old, pd.DataFrame)
        else np.vstack([old, new], dtype=old.dtype)
    )


def _overlap(polygons: np.ndarray, city: City) -> sparse.csr_array:
    """New × old regions: weights that favour the old regions that cover most nearly the same ground."""
    one_way = sparse.csr_array(adjacency.overlap_shares(polygons, city.geometries))
    other_way = sparse.csr_array(adjacency.overlap_shares(city.geometries, polygons)).T
    return shares(with_values(sparse.csr_array(one_way * other_way), lambda share: share**4))


def _folded_in(pool: Pool, trained: np.ndarray) -> np.ndarray:
    """For a method that trains its regions: a blend of the trained regions whose contents are most alike."""
    city = pool.city
    documents = document_vectors(city, idf(city.bags))
    documents = (documents - documents.mean(axis=0)) * pool.weights[:, None]
    contents, known = unit(pool.areas.members @ documents), unit(city.members[: len(trained)] @ documents)
    blends = []
    for at in range(0, len(contents), 500):
        weights = np.maximum(1 - contents[at : at + 500] @ known.T, 1e-4) ** -3
        blends.append(weights @ trained / weights.sum(axis=1, keepdims=True))
    return np.vstack(blends) * contents.any(axis=1, keepdims=True)
