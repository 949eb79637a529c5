"""Mending what an atlas of an earlier format did not know of its places, without training."""

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import taxonomy
from placelore.atlas.categories.scores import score
from placelore.atlas.categories.stated import stated_by_category
from placelore.atlas.corpus import periods, privacy
from placelore.atlas.corpus.corpus import Corpus
from placelore.atlas.embedding import Embedding
from placelore.atlas.model import AtlasModel
from placelore.atlas.regions.aggregation import Aggregation
from placelore.atlas.regions.names import named_cells
from placelore.atlas.regions.projection import ProjectionSettings
from placelore.atlas.regions.reasons import MOSTLY
from placelore.classification import categories_in
from placelore.linalg import scaled
from placelore.storage import replace
from placelore.text import TEXT

_FEW_MISREAD = 0.05  # So small a share of the places is not worth the wait on every opening.
_NUMBER_DIGITS = 12  # Of the number that stands for a word which is withheld.


def without_unknown_homes(model: AtlasModel) -> AtlasModel:
    """Format 2 knew homes by few words, most of them English. The others are hidden now."""
    corpus = model.corpus
    public = corpus.places[corpus.public]
    labels = public["category"].where(public["category"] != "", public["name"]).unique().tolist()
    if not any(taxonomy.is_home(one) for label in labels for one in categories_in(label)):
        return model
    from placelore.atlas.corpus import homes

    # The places keep their order, which the vectors have too.
    is_home = homes.kinds_of_home(public, corpus.classification) != ""
    ids = public["place_id"].mask(is_home, privacy.hidden_ids(public["place_id"]))
    earlier_homes = corpus.places[~corpus.public]
    concealed = homes.conceal(public, ids, earlier_homes, corpus.classification)
    places = pd.concat([concealed.places, earlier_homes]).sort_index()
    is_public = ~places["home"].to_numpy()
    stands_alone = corpus.public & ~homes.near(places)
    districts = homes.districts(corpus)
    in_finer = scaled(corpus.region_places, ~districts, ~stands_alone)
    corpus = corpus.changed(
        places=places,
        region_places=scaled(corpus.region_places, districts) + in_finer,
        name_words=only_rows(corpus.name_words, is_public),
        review_words=only_rows(corpus.review_words, is_public),
    )
    corpus = without_stray_words(corpus, corpus.words["texts"].to_numpy() < privacy.MIN_PEOPLE)
    return _scored_again(without_projection(replace(model, corpus=corpus.classified())))


def without_projection(model: AtlasModel) -> AtlasModel:
    """The stored features tell of the homes that are now hidden, so nothing may imitate them."""
    encoder = model.embedding.encoder
    if encoder is None:
        return model
    embedding = replace(model.embedding, encoder=replace(encoder, projection=None))
    return replace(model, embedding=embedding)


def with_kinds(model: AtlasModel) -> AtlasModel:
    """Formats 1 and 2 took a place's kind from English words in its category.

    Where the taxonomy puts many places in another category, the regions are described again.
    """
    corpus = model.corpus.classified()
    model = replace(model, corpus=corpus)
    scores = model.scores
    stated = stated_by_category(corpus, scores.lexicon) @ scores.to_category
    stored = scores.places @ scores.to_category
    is_stated = stated.sum(axis=1) > 0
    agreeing = stored * (stated > 0)
    is_misread = is_stated & (agreeing.sum(axis=1) <= MOSTLY)
    if is_misread.sum() <= _FEW_MISREAD * len(corpus.places):
        return model
    return _scored_again(model)


def _scored_again(model: AtlasModel) -> AtlasModel:
    """The atlas with the kinds of its classification. What was trained stays as it is."""
    corpus = model.corpus
    scores = score(corpus, model.scores.lexicon, model.scores.settings)
    if corpus.grid is not None:
        corpus = corpus.changed(regions=named_cells(corpus, scores))
    return described_again(replace(model, corpus=corpus, scores=scores))


def described_again(model: AtlasModel) -> AtlasModel:
    """The atlas with its regions encoded afresh, and without what was worked out from the old."""
    sums = Aggregation(model.corpus, model.reference)
    encoder = model.embedding.encoder
    if encoder is None:
        regions = replace(model.embedding.regions, counts=sums.counts())
    else:
        settings = model.recipe.group(ProjectionSettings)
        unfitted = replace(encoder, usual=None)
        encoder, regions = unfitted.fit(sums, model.scores, settings, model.recipe.seed)

    def described(embedding: Embedding, hours: np.ndarray) -> Embedding:
        sums = Aggregation(model.corpus.during(hours), model.reference)
        if encoder is None:
            return replace(embedding, regions=replace(embedding.regions, counts=sums.counts()))
        return replace(embedding, regions=encoder.encode(sums, model.scores), encoder=encoder)

    by_period = {
        name: described(embedding, periods.hours(model.recipe.periods[name]))
        for name, embedding in model.periods.items()
    }
    return replace(
        model,
        embedding=replace(model.embedding, regions=regions, encoder=encoder),
        periods=by_period,
        index=None,
        changes=None,  # They would show the regions that an update's homes came to.
    )


def only_rows(matrix: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """The matrix with the rows outside a mask emptied."""
    return scaled(matrix, kept).astype(matrix.dtype)


def without_stray_words(corpus: Corpus, rare: np.ndarray) -> Corpus:
    """A rare word of a home's name keeps its vector, but under a number that no query finds."""
    stray = rare & ((corpus.category_words + corpus.name_words).sum(axis=0) == 0)
    numbers = pd.Series(np.arange(len(stray)), dtype=TEXT).str.zfill(_NUMBER_DIGITS)
    words = corpus.words["word"].mask(stray, numbers)
    labels = corpus.words["label"].mask(stray, numbers)
    return corpus.changed(words=corpus.words.assign(word=words, label=labels))
