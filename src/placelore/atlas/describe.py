"""The default method's account of regions. It needs no training, so it serves new polygons and periods too."""

import numpy as np
from scipy import sparse

from placelore.atlas import features, pooling, votes
from placelore.atlas.city import City
from placelore.atlas.pooling import Pool
from placelore.linalg import scaled, unit
from placelore.storage import Part

CHARACTER = {"kinds": 1.0, "words": 1.0}  # What likeness rests on: the mix of kinds, and words that are no local names.
_LINKS = 0.5  # What extra edges add to a vector of length one.


def document_vectors(city: City, word_weights: np.ndarray) -> np.ndarray:
    """Each place and cell as the direction of its words."""
    return unit(scaled(city.bags, columns=word_weights) @ unit(city.store["word_vectors"]))


def kind_votes(city: City) -> sparse.csr_array:
    """Documents × built-in kinds, in the hours that the city sees."""
    cells = city.matrix("cell_votes") if city.hours is None else votes.cell_votes(city, city.matrix("word_kinds"))
    return sparse.vstack([city.matrix("place_votes"), cells], format="csr", dtype=np.float32)


def kind_categories(city: City) -> tuple[list[str], sparse.csr_array]:
    """The built-in categories as this atlas has them, and kinds × categories."""
    codes, names = city.store["kinds"]["category"].factorize()
    return list(names), sparse.csr_array(np.eye(len(names), dtype=np.float32)[codes])


def _votes(pool: Pool) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The votes of the pool's hours, and those of all hours."""
    kinds = kind_votes(pool.city)
    return kinds, kinds if pool is pool.whole else kind_votes(pool.whole.city)


def built_in_profile(pool: Pool) -> np.ndarray:
    """The pool's areas × the built-in categories."""
    (kinds, all_hours), (_, to_category) = _votes(pool), kind_categories(pool.city)
    return pooling.profile(pool, all_hours @ to_category, kinds @ to_category)


def describe(pool: Pool) -> dict[str, Part]:
    """Profile, shared vector, character and features of each of the pool's areas.

    Scalers are fitted if there are none.
    """
    city, whole, (_, to_category) = pool.city, pool.whole, kind_categories(pool.city)
    kinds, all_hours = _votes(pool)
    profile = pooling.profile(pool, all_hours @ to_category, kinds @ to_category)

    def departure(word_weights: np.ndarray) -> np.ndarray:
        vectors = document_vectors(city, word_weights)
        return pool.departure(
            vectors, whole.usual(vectors if pool is whole else document_vectors(whole.city, word_weights))
        )

    shared = departure(city.store["word_idf"])
    portable = departure(city.store["word_idf"] * city.store["word_portability"])
    links, flows = _links(pool)
    mix = _mix(pool, kinds, whole.usual(all_hours))
    filled = shared.any(axis=1, keepdims=True)
    character = [CHARACTER["kinds"] * unit(mix), CHARACTER["words"] * unit(portable)]
    character += [_LINKS * unit(links)] if "region_links" in city.store else []
    blocks = features.blocks(pool, kinds, to_category, profile, shared)
    if "region_links" in city.store:
        blocks |= {"links": unit(links), "flows": np.log1p(flows)}
    return {
        "region_profile": profile.astype(np.float32),
        "region_vectors": unit(unit(shared) + _LINKS * unit(links)).astype(np.float32),
        "region_character": (unit(np.hstack(character)) * filled).astype(np.float32),
        **features.scale(blocks, city.store),
    }


def _mix(pool: Pool, kinds: sparse.csr_array, usual: np.ndarray) -> np.ndarray:
    """Which kinds an area has more or fewer of than expected. Roots give rare and common kinds the same noise."""
    seen, expected = pool.tally(pool.areas.members, kinds, usual)
    near, near_expected = pool.tally(pool.around(), kinds, usual)
    lean = pooling.PRIOR_DOCUMENTS / (near.sum(axis=1, keepdims=True) + pooling.PRIOR_DOCUMENTS)
    return np.sqrt(seen + lean * near + 0.4) - np.sqrt(expected + lean * near_expected + 0.4)


def _links(pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """What extra edges taught about the areas and the places in them, and the weight of those edges."""
    store, areas = pool.city.store, pool.areas
    if "region_links" not in store:
        return np.zeros((len(areas.table), store["word_vectors"].shape[1]), np.float32), np.zeros((len(areas.table), 2))
    own = store["region_links"] if areas.overlap is None else areas.overlap @ store["region_links"]
    inside = areas.members @ np.pad(store["place_links"], ((0, len(pool.city.cells)), (0, 0)))
    return unit(own[:, :-1]) + unit(inside[:, :-1]), np.column_stack([own[:, -1], inside[:, -1]])
