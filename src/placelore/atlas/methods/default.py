"""The default method: words are trained, and places and regions are sums of what they hold."""

from typing import NamedTuple

import numpy as np

from placelore import runtime
from placelore.atlas.corpus.attribute_kinds import possible_counts
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods import links
from placelore.atlas.methods.job import Job
from placelore.atlas.methods.places import PlaceSettings, place_vectors
from placelore.atlas.methods.words import WordSettings, dispersion, train_words
from placelore.atlas.regions.aggregation import Reference
from placelore.atlas.regions.encoder import EncoderSettings, RegionEncoder
from placelore.atlas.regions.features import ViewSettings
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.linalg import idf
from placelore.storage import replace

SETTINGS = (WordSettings, PlaceSettings, EncoderSettings, ViewSettings, ProjectionSettings)

# An update keeps the features while the documents weigh at most this many times those that the
# features were fitted to.
_MOST_GROWTH = 2


def learn(job: Job[WordSettings]) -> Embedding:
    """Learn the vectors of words and places, and the encoder that gives regions theirs."""
    words, scores, word_dispersion = runtime.together(
        lambda: train_words(job),
        lambda: job.scores,
        lambda: dispersion(job.corpus, job.settings),
    )
    encoder = _encoder(job, words.vectors, word_dispersion)
    projection_settings = job.recipe.group(ProjectionSettings)
    place_settings = job.recipe.group(PlaceSettings)
    with runtime.progress("Describing regions"):
        (fitted, regions), places = runtime.together(
            lambda: encoder.fit(job.sums, scores, projection_settings, job.seed),
            lambda: place_vectors(job.corpus, scores, encoder, place_settings),
        )
    return Embedding(regions, words.vectors, places, fitted, words.state)


def _encoder(
    job: Job[WordSettings], words: np.ndarray, word_dispersion: np.ndarray
) -> RegionEncoder:
    """Make an encoder of these words. After a small update it has the previous one's features."""
    corpus = job.corpus
    previous = job.previous.embedding.encoder if job.previous else None
    earlier_edges = previous.edges if previous else None
    edges = None
    if job.edges or earlier_edges:
        edges = links.edge_vectors(job, words, earlier_edges)

    settings = job.recipe.group(EncoderSettings)
    views = job.recipe.group(ViewSettings)
    encoder = RegionEncoder(
        settings, words, idf(corpus.bags), word_dispersion, edges, views=views, sees_form=True
    )
    if previous and _keeps_features(job, previous):
        if previous.projection and previous.projection.is_imitation:
            runtime.say(
                "An earlier release made this atlas, so its exported features are estimated from "
                "those that it had. Run `embed` again for exact ones."
            )
        return replace(
            encoder,
            projection=previous.projection,
            partners=previous.partners,
            labels=previous.labels,
            evidence=previous.evidence,
            possible_counts=previous.possible_counts,
            scale_shares=previous.scale_shares,
        )

    labels, _ = corpus.place_categories
    encoder = replace(
        encoder,
        partners=links.trip_partners(job, words),
        labels=labels[: views.labels].tolist(),
        evidence=float(job.sums.weights.sum()),
        possible_counts=possible_counts(corpus.zones),
    )
    if previous:
        runtime.say(
            "The data has changed too much for the earlier features. "
            "Fit downstream models to the new ones."
        )
    return encoder


def _keeps_features(job: Job[WordSettings], encoder: RegionEncoder) -> bool:
    """Say whether an update brings only a little more of the same, so that features stay valid."""
    assert job.previous is not None
    before = _Makeup.of(job.previous.corpus, job.previous.reference)
    if _Makeup.of(job.corpus, job.reference) != before:
        return False
    if job.scores.lexicon.kinds != job.previous.scores.lexicon.kinds:
        return False
    if job.edges and encoder.edges is None:
        return False
    if encoder.evidence is None:
        return True
    return bool(job.sums.weights.sum() <= _MOST_GROWTH * encoder.evidence)


class _Makeup(NamedTuple):
    """Which inputs an atlas has, as far as its features depend on that."""

    has_places: bool
    has_texts: bool
    has_streets: bool
    city_count: int
    corrections: dict[str, str]
    zone_ids: list[str] | None = None
    attributes: list[str] | None = None
    counts: list[str] | None = None
    declared_kinds: dict[str, str] | None = None
    possible_counts: list[str] | None = None
    trip_count: float | None = None

    @classmethod
    def of(cls, corpus: Corpus, reference: Reference) -> "_Makeup":
        makeup = cls(
            has_places=len(corpus.places) > 0,
            has_texts=len(corpus.cells) > 0,
            has_streets=corpus.streets is not None,
            city_count=len(reference.cities),
            corrections=corpus.classification.corrections,
        )
        zones = corpus.zones
        if zones is None:
            return makeup
        return makeup._replace(
            zone_ids=zones.table["id"].tolist(),
            attributes=zones.attributes.columns.tolist(),
            counts=zones.counts,
            declared_kinds=zones.kinds,
            possible_counts=possible_counts(zones),
            trip_count=None if zones.trips is None else zones.trips.flows.sum(),
        )
