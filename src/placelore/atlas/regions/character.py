"""The views of an area's character: vectors whose cosine says how alike two areas are."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.lexicon import Lexicon
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.blocks import Block, Blocks
from placelore.atlas.regions.projection import Projection
from placelore.atlas.regions.vectors import CharacterView
from placelore.linalg import grouping, scaled, unit
from placelore.spatial.tiles import tiles
from placelore.streets import fabric
from placelore.taxonomy import is_incidental

# The length of each view. In the likeness of two areas, a view counts as the square of its length.
_LENGTHS = {
    "categories": 1.0,
    "character": 1.0,
    "density": 0.7,
    "trips": 1.0,
    "attributes": 1.0,
    "streets": 0.7,
    "form": 2.0,
}

# An area is known by what is built on it, and less by the open ground that its border takes in.
_OPEN_GROUND_WEIGHT = 0.25
_UNMAPPED_WEIGHT = 0.5
# Classes of fabric that are akin. Each family has a column of its own in the view of form.
_FAMILIES = (fabric.HOUSING, fabric.COMPACT, fabric.RURAL)
_FAMILY_WEIGHT = 0.4
_DENSITY_KM = 0.3  # The standard deviation of the surroundings that count in an area's density.
_DENSITY_TILE_KM = 0.75  # A tile of this width is as large as those surroundings.
# Densities are told apart over three powers of ten, from this share of the usual one upwards.
_LEAST_DENSITY = 0.005
_DENSITY_DECADES = 3

_ANGLE_SCALE = 1.5  # In standard deviations. Beyond it, a number's angle grows ever more slowly.


def weighed(vectors: dict[str, np.ndarray]) -> dict[str, CharacterView]:
    """Give each of some views its length."""
    return {name: CharacterView(_LENGTHS[name], view) for name, view in vectors.items()}


def telling_documents(corpus: Corpus) -> np.ndarray:
    """Mark the cells of texts, and the places that are more than incidental."""
    labels, place_labels = corpus.place_categories
    kinds = [corpus.classification[label].kind for label in labels]
    incidental = np.array([is_incidental(kind) for kind in kinds], bool)
    is_only_incidental = (place_labels @ incidental > 0) & (place_labels @ ~incidental == 0)
    return np.concatenate([~is_only_incidental, np.ones(len(corpus.cells), bool)])


def telling_kinds(corpus: Corpus, lexicon: Lexicon, kinds: sparse.csr_array) -> sparse.csr_array:
    """Return documents × kinds without the incidental places, and the texts that tell of such."""
    # A broad kind is judged by the first kind of the taxonomy that it covers.
    first_covered = {broad: kind for kind, broad in reversed(list(lexicon.covering.items()))}
    is_telling = np.array([not is_incidental(first_covered.get(k, "")) for k in lexicon.kinds])
    return scaled(scaled(kinds, telling_documents(corpus)), columns=is_telling)


def of_form(form: pd.DataFrame) -> np.ndarray:
    """Return each class of fabric's share of the ground, and then each family's.

    It rests on no city's means, so it holds from one city to another.
    """
    shares = form[list(fabric.FABRICS)].fillna(0)
    shares[list(fabric.OPEN_GROUND)] *= _OPEN_GROUND_WEIGHT
    shares["water"] *= _OPEN_GROUND_WEIGHT
    families = [_FAMILY_WEIGHT * shares[list(family)].sum(axis="columns") for family in _FAMILIES]
    shares[fabric.UNMAPPED] *= _UNMAPPED_WEIGHT
    return np.column_stack([shares, *families])


def usual_density(sums: Aggregation) -> np.ndarray:
    """Return strata × 1: the weight to a square kilometre that a typical document stands among."""
    weights = sums.weights_by_source() * telling_documents(sums.corpus)[:, None]
    tile_of_document, centres = tiles(sums.corpus.points, _DENSITY_TILE_KM)
    tile_weights = grouping(tile_of_document, len(centres)) @ weights
    among = (tile_weights[tile_of_document] * (weights > 0)).sum(axis=1, keepdims=True)
    return np.expm1(sums.usual(np.log1p(among))) / _DENSITY_TILE_KM**2


def of_density(sums: Aggregation, usual: np.ndarray) -> np.ndarray:
    """Return how thickly documents lie in each area and close by, as the two sides of an angle.

    The density is set against the city's ``usual`` one, as some cities are more fully mapped.
    """
    telling = sparse.csr_array(telling_documents(sums.corpus)[:, None].astype(np.float32))
    against_usual = np.divide(1, usual, out=np.zeros_like(usual), where=usual > 0)
    inside = sums.totals(sums.areas.members, telling, against_usual).expected
    near = sums.totals(sums.around(_DENSITY_KM), telling, against_usual).expected
    km2 = sums.areas.table[["area_km2"]].to_numpy() + 2 * np.pi * _DENSITY_KM**2
    decades = np.log10(1 + (inside + near) / km2 / _LEAST_DENSITY)
    angles = np.pi * np.minimum(decades / _DENSITY_DECADES, 1)
    return np.hstack([np.cos(angles), np.sin(angles)])


def of_kinds(
    sums: Aggregation, kinds: sparse.csr_array, usual: np.ndarray, floor: float
) -> np.ndarray:
    """Return areas × kinds: which ones each area has more or fewer of than expected.

        √(seen + floor) − √(expected + floor)

    The roots give rare and common kinds the same noise. Both sums take in the surroundings, as if
    those were up to ``prior_documents`` places.

    Args:
        sums: The areas and their documents.
        kinds: Documents × kinds.
        usual: Strata × kinds: the usual mix.
        floor: What is added under each root.
    """
    prior = sums.settings.prior_documents
    inside = sums.totals(sums.areas.members, kinds, usual)
    near = sums.totals(sums.around(), kinds, usual)
    near_weight = prior / (near.seen.sum(axis=1, keepdims=True) + prior)
    root_seen = np.sqrt(inside.seen + near_weight * near.seen + floor)
    root_expected = np.sqrt(inside.expected + near_weight * near.expected + floor)
    return root_seen - root_expected


def of_numbers(projection: Projection, name: str, view: Block) -> np.ndarray:
    """Return a view with each number as an angle, so that near numbers have a high cosine.

        angle = π/2 × tanh(standard score / 1.5)

    The result has the cosine and the sine of each angle, and zeros for an unknown or constant one.
    """
    scores = projection.standard_scores(name, view)
    angles = np.pi / 2 * np.tanh(scores / _ANGLE_SCALE)
    varies = projection.scaler(name).factor > 0
    is_telling = ~np.isnan(view.values) & varies
    cosines = np.cos(angles) * is_telling
    sines = np.sin(angles) * is_telling
    return unit(np.hstack([cosines, sines]))


def of_trips(projection: Projection, views: Blocks, has_trips: np.ndarray) -> np.ndarray:
    """Return the trips' numbers, hours and partners side by side, or zeros where there are none."""
    numbers = of_numbers(projection, "trips", views["trips"])
    rhythm = unit(projection.scaled_view("rhythm", views["rhythm"]))
    partners = unit(projection.scaled_view("partners", views["partners"]))
    return np.hstack([numbers, rhythm, partners]) * has_trips[:, None]
