"""The default method's place vectors, which are sums of word vectors."""

from dataclasses import dataclass

import numpy as np

from placelore.atlas.categories.scores import CategoryScores
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.regions.encoder import Links, RegionEncoder
from placelore.atlas.regions.surroundings import Surroundings
from placelore.atlas.regions.vectors import document_vectors
from placelore.linalg import scaled, unit
from placelore.settings import number

_TYPICAL_WORD_POWER = 3  # It lets a kind's surest and commonest words decide its vector.


@dataclass(frozen=True)
class PlaceSettings:
    """What a place's vector is the sum of.

    Attributes:
        place_category: The weight of the words of its category.
        place_kind: The weight of the built-in kinds that it is of.
        place_words: The weight of all its words, with those of its name and reviews.
        place_street: The weight of the places and texts close by.
        place_edges: The weight of what visits and extra edges say of it, against all the rest.
        street_km: The standard deviation, in kilometres, of what counts as close by.
    """

    place_category: float = number(1.0, 0, 100)
    place_kind: float = number(0.8, 0, 100)
    place_words: float = number(0.4, 0, 100)
    place_street: float = number(0.1, 0, 100)
    place_edges: float = number(0.3, 0, 100)
    street_km: float = number(0.1, 0.01, 100)


def place_vectors(
    corpus: Corpus, scores: CategoryScores, encoder: RegionEncoder, settings: PlaceSettings
) -> np.ndarray:
    """Return places × dimensions, in the space of the encoder's words.

    A place is its category first, then its kind and its other words, and a little its street.
    """
    place_count = len(corpus.places)
    words = unit(encoder.words)
    kinds = _kind_vectors(corpus, scores, words)
    documents = document_vectors(corpus.bags, encoder.words, encoder.idf)
    street = Surroundings(corpus.points[:place_count], corpus.points, settings.street_km)

    places = unit(
        settings.place_category * unit(corpus.category_words @ words)
        + settings.place_kind * (scores.places @ kinds)
        + settings.place_words * documents[:place_count]
        + settings.place_street * unit(street @ documents)
    ).astype(np.float32)

    if encoder.edges is None:
        return places
    linked = unit(Links.of(encoder.edges.places).vectors)
    return unit(places + settings.place_edges * linked)


def _kind_vectors(corpus: Corpus, scores: CategoryScores, words: np.ndarray) -> np.ndarray:
    """Return kinds × dimensions: half way between a kind's typical words and its category's."""
    word_kinds = scaled(scores.words, np.log1p(corpus.presence)).power(_TYPICAL_WORD_POWER)
    kinds = unit(word_kinds.T @ words)
    categories = unit(scores.to_category.T @ kinds)
    return unit(kinds + scores.to_category @ categories)
