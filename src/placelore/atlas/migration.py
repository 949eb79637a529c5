"""Opening an atlas of an earlier format.

Format 1 was a flat set of named tables and arrays. Both it and format 2 hold more than the privacy
rules now allow, which is mended on opening as far as their contents permit.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore import runtime
from placelore.atlas import mending
from placelore.atlas.categories.scores import CategoryScores, CategorySettings
from placelore.atlas.corpus import periods, privacy
from placelore.atlas.corpus.corpus import MATRICES, Corpus, CorpusSettings, Shapes
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.embedding import Embedding
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.regions.aggregation import Aggregation, AggregationSettings, Reference
from placelore.atlas.regions.encoder import EdgeVectors, EncoderSettings, RegionEncoder
from placelore.atlas.regions.features import ViewSettings
from placelore.atlas.regions.names import named_cells
from placelore.atlas.regions.projection import Projection, ProjectionSettings
from placelore.atlas.regions.vectors import RegionVectors
from placelore.linalg import grouping, scaled
from placelore.storage import Archive, deferred, load, replace
from placelore.text.tokens import STOP_WORDS

# What the code that wrote format 1 had as constants.
_SETTINGS = {
    "category_weight": 2.0,
    "passage": 40,
    "learnt_words": 3.0,
    "smoothing": 0.1,
    "unseen": 2.0,
    "venue_km": 0.02,
    "guessed": 0.7,
    "least_score": 0.02,
    "local_words": 0.0,
    "thin": 10.0,
    "city_regions": 8,
    "city_km": 40.0,
    "cell_weight": 0.25,
    "cell_power": 0.2,
    "surroundings_km": 0.7,
    "prior_scores": 0.5,
    "prior_documents": 3.0,
    "region_edges": 0.5,
    "mix_prior": 0.4,
    "scales_km": (0.3, 0.7, 2.0, 5.0),
}
# The settings that an earlier recipe can have, and whose parts no longer exist.
_GONE = {
    "amount_features",
    "character_attributes",
    "character_features",
    "character_kinds",
    "character_streets",
    "character_trips",
    "character_words",
    "chatter_view",
    "far",
    "hours_view",
    "kinds_view",
    "near",
    "place_door",
    "plain_length",
    "time_texts",
}
_EDGE_WEIGHT = 0.5
_FINE_KM2 = 0.06  # Smaller than any cell of 350 m.
_TRAINING_STATE = (
    "word_centre",
    "word_presence",
    "word_context",
    "place_context",
    "cell_context",
    "region_context",
)


def opened(archive: Archive) -> AtlasModel:
    """Return the atlas in a file of any format."""
    if archive.version == 1:
        model = _with_present_encoder(_with_present_settings(_from_format_1(archive)))
        return mending.with_kinds(_without_true_cells(model))
    model = load(archive)
    if archive.version == 2:
        model = _with_present_settings(model)
        model = _with_attribute_rows(model)
        model = _with_resolutions(model)
        model = _with_present_encoder(model)
        model = mending.without_unknown_homes(model)
        model = _without_true_cells(model)
        return mending.with_kinds(model)
    return model


def _with_present_settings(model: AtlasModel) -> AtlasModel:
    """A recipe keeps its settings by name. One has been renamed since, and some are gone."""
    renamed = {"doubt": "smoothing"}
    earlier = model.recipe.settings.items()
    settings = {renamed.get(name, name): value for name, value in earlier if name not in _GONE}
    return replace(model, recipe=replace(model.recipe, settings=settings))


def _with_present_encoder(model: AtlasModel) -> AtlasModel:
    """Formats 1 and 2 made their features from other views, and in other ways.

    The regions keep the features that they have, as users' models rest on those. A projection of
    the present kind learns to give the same, when it is first needed, and so serves new areas.
    """
    earlier = model.embedding.encoder
    if earlier is None:
        return model

    # The earlier weights mean something else now, but a view that was switched off stays so.
    views = asdict(ViewSettings())
    views |= {name: 0 for name in views if model.recipe.settings.get(name) == 0}
    settings = model.recipe.settings | views | asdict(ProjectionSettings())
    recipe = replace(model.recipe, settings=settings)
    encoder = replace(earlier, views=recipe.group(ViewSettings), projection=None)

    def imitation() -> Projection:
        corpus = model.corpus
        # The character rests on the scalers of attributes, trips and streets.
        scalers = {}
        if corpus.zones is not None or corpus.streets is not None:
            assert earlier.projection is not None
            scalers = earlier.projection.scalers
        with runtime.one_thread():
            regions = encoder.describe(Aggregation(corpus, model.reference), model.scores)
            features = model.embedding.regions.features
            return Projection.imitating(regions, features, ProjectionSettings(), scalers)

    present = deferred(encoder, "projection", imitation)
    return replace(
        model,
        recipe=recipe,
        embedding=replace(model.embedding, encoder=present),
        periods={name: replace(one, encoder=present) for name, one in model.periods.items()},
    )


def _with_attribute_rows(model: AtlasModel) -> AtlasModel:
    """Format 2 kept no rows of a table without columns, as that of zones with only trips is."""
    zones = model.corpus.zones
    if zones is None or len(zones.attributes.columns):
        return model
    blank = pd.DataFrame(index=range(len(zones.table)))
    corpus = model.corpus.changed(zones=replace(zones, attributes=blank))
    return replace(model, corpus=corpus)


def _with_resolutions(model: AtlasModel) -> AtlasModel:
    """Format 2 does not say how large a home's cell is, but the home stands in its very middle."""
    from placelore.spatial import grid

    places = model.corpus.places
    homes = places.loc[places["home"], ["lat", "lon"]]
    at_same_spot = homes.groupby(["lat", "lon"]).transform("size").to_numpy()
    alone = at_same_spot < MIN_PEOPLE
    cells = grid.cells_of(homes["lat"], homes["lon"], privacy.HOMES)[alone]

    # A lone home is of the coarsest cell whose middle it has.
    levels = np.full(len(homes), privacy.HOMES)
    for level in range(privacy.HOMES - 1, privacy.COARSEST - 1, -1):
        lat, lon = grid.cell_centres(grid.parents(cells, level))
        is_middle = grid.cells_of(lat, lon, privacy.HOMES) == cells
        levels[alone] = np.where(is_middle, level, levels[alone])
    resolution = np.full(len(places), privacy.EXACT, np.int8)
    resolution[places["home"]] = levels
    corpus = model.corpus.changed(places=places.assign(resolution=resolution))
    return replace(model, corpus=corpus)


def _without_true_cells(model: AtlasModel) -> AtlasModel:
    """Formats 1 and 2 count a home in the regions of its true position, however small they are.

    Regions finer than a home's cell are given the homes by their stored positions, and described
    again. Trained vectors stay as they are.
    """
    corpus = model.corpus
    fine = corpus.layer_km2 < _FINE_KM2
    if corpus.public.all() or not fine.any():
        return model
    from placelore.atlas.corpus import homes, locating

    rows = np.flatnonzero(~corpus.public & homes.near(corpus.places))
    held = scaled(corpus.region_places, ~fine) + scaled(corpus.region_places, fine, corpus.public)
    held += locating.stored_places_in(corpus, rows, fine)
    corpus = corpus.changed(region_places=held.astype(np.float32))
    coverage = Reference.of(corpus, model.reference.settings).coverage
    reference = replace(model.reference, coverage=coverage)
    model = replace(model, corpus=corpus, reference=reference)
    return mending.described_again(mending.without_projection(model))


def _from_format_1(archive: Archive) -> AtlasModel:
    """The same atlas with the same vectors, under the privacy rule as far as its counts allow."""
    with archive.reading():
        manifest = archive.manifest
        tokeniser = {"max_word_length": manifest["tokeniser"]["max_word_length"]}
        settings = _SETTINGS | tokeniser | manifest["settings"]
        recipe = Recipe(manifest["method"], settings, manifest["seed"], manifest["periods"])
        scores = CategoryScores(
            recipe.group(CategorySettings),
            archive["kinds"],
            _matrix(archive, "word_kinds", "words", "kinds"),
            _matrix(archive, "place_votes", "places", "kinds"),
            _matrix(archive, "cell_votes", "cells", "kinds"),
            _matrix(archive, "venues", "places", "cells"),
        )
        corpus = _private(_corpus(archive, recipe))
        if corpus.grid is not None:
            corpus = corpus.changed(regions=named_cells(corpus, scores))
        aggregation = recipe.group(AggregationSettings)
        reference = Reference(aggregation, archive["coverage"], archive["city_centres"])
        embedding = _embedding(archive, recipe, corpus, "")
        by_period = {
            name: _embedding(archive, recipe, corpus, f"period{number}/")
            for number, name in enumerate(recipe.periods)
        }
        changes = _part(archive, "changes")
        if changes is not None:
            changes = changes.assign(words="")  # They may be those of one text.
        return AtlasModel(
            recipe,
            corpus,
            scores,
            reference,
            embedding,
            periods=by_period,
            inputs=manifest["inputs"],
            synonyms=_part(archive, "synonyms"),
            changes=changes,
        )


def _part(archive: Archive, name: str, period: str = "") -> Any:
    """A period's table or array, or else that of all hours, or else None."""
    for key in (period + name, name):
        if key in archive:
            return archive[key]
    return None


def _matrix(archive: Archive, name: str, rows: str, columns: str) -> sparse.csr_array:
    """A matrix that was kept as a table of row, column and value. Two tables give its shape."""
    entries = archive[name]
    height = len(archive[rows])
    width = len(archive[columns])
    starts = np.searchsorted(entries["row"].to_numpy(), np.arange(height + 1, dtype=np.int32))
    values = entries["value"].to_numpy(copy=True)
    indices = entries["column"].to_numpy(copy=True)
    matrix = sparse.csr_array((values, indices, starts.astype(np.int32)), (height, width))
    matrix.check_format()
    return matrix


def _corpus(archive: Archive, recipe: Recipe) -> Corpus:
    """The corpus as format 1 has it, with homes in the open and slots of single hours."""
    spellings = list(recipe.periods.values()) or ["day"]
    tables = {name: archive[name] for name in ("regions", "places", "cells", "slots", "words")}
    matrices = {name: _matrix(archive, name, *sides) for name, sides in MATRICES.items()}
    return Corpus(
        settings=recipe.group(CorpusSettings),
        stop_words=" ".join(sorted(STOP_WORDS)),
        calendar=privacy.calendar(map(periods.hours, spellings)),
        shapes=Shapes(archive["geometries"]),
        grid=archive.manifest["grid"],
        timezone=archive.manifest["timezone"],
        timezone_given=archive.manifest["timezone_given"],
        **tables,
        **matrices,
    )


def _private(corpus: Corpus) -> Corpus:
    """The corpus under the privacy rules. It knows no authors, so each text counts as a person."""
    from placelore.atlas.corpus import homes

    no_places = corpus.places[:0].assign(home=False, resolution=privacy.EXACT)
    places = homes.conceal(
        corpus.places, corpus.places["place_id"], no_places, corpus.classification
    ).places
    public = ~places["home"].to_numpy()
    crowded = corpus.cells["texts"].to_numpy() >= MIN_PEOPLE
    slots, slot_words = _widened_slots(corpus, crowded)
    # How many reviews a place had is not known, but it is no fewer than hold its commonest word.
    reviewed = (corpus.review_words >= MIN_PEOPLE).sum(axis=1) > 0

    rare = corpus.words["texts"].to_numpy() < MIN_PEOPLE
    corpus = corpus.changed(
        places=places,
        words=corpus.words.assign(texts=slot_words.sum(axis=0)),
        slots=slots,
        slot_words=slot_words,
        cell_words=mending.only_rows(corpus.cell_words, crowded),
        region_cells=scaled(corpus.region_cells, columns=crowded),
        name_words=mending.only_rows(corpus.name_words, public),
        review_words=mending.only_rows(corpus.review_words, public & reviewed),
    )
    return mending.without_stray_words(corpus, rare)


def _widened_slots(corpus: Corpus, crowded: np.ndarray) -> tuple[pd.DataFrame, sparse.csr_array]:
    """The slots of the crowded cells, widened until each has enough texts, and their words."""
    cell = corpus.slots["cell"].to_numpy()
    hour = corpus.slots["hour"].to_numpy()
    texts = corpus.slots["texts"].to_numpy()

    def enough(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, texts[rows])[groups] >= MIN_PEOPLE

    span = privacy.in_time(cell, hour, corpus.calendar, enough)
    kept = crowded[cell]
    table = pd.DataFrame({"cell": cell, "span": span, "texts": texts})
    slots = table[kept].groupby(["cell", "span"])
    words = grouping(slots.ngroup().to_numpy(), slots.ngroups) @ corpus.slot_words[kept]
    return slots.sum().reset_index(), words


def _embedding(archive: Archive, recipe: Recipe, corpus: Corpus, period: str) -> Embedding:
    """The vectors whose names start with ``period``. That is empty for those of all hours."""
    regions = _without_lone_texts(_region_vectors(archive, period), corpus)
    encoder = _encoder(archive, recipe, corpus) if "feature_map" in archive else None
    state = {}
    if not period:
        state = {name: archive[name] for name in _TRAINING_STATE if name in archive}
    words = _part(archive, "word_vectors", period)
    places = _part(archive, "place_vectors", period)
    return Embedding(regions, words, places, encoder, state, archive.manifest["notes"])


def _region_vectors(archive: Archive, period: str) -> RegionVectors:
    counts = _part(archive, "region_counts", period)
    shared = _part(archive, "region_vectors", period)
    if "feature_map" not in archive:  # Only the default method has features.
        return RegionVectors.plain(counts, shared)
    dim = archive["word_vectors"].shape[1]
    layout = {"categories": (len(archive["kinds"]), 1.0), "character": (dim, 1.0)}
    if "region_links" in archive:
        layout["edges"] = (dim, _EDGE_WEIGHT)
    character = _part(archive, "region_character", period)
    features = _part(archive, "region_features", period)
    profile = _part(archive, "region_profile", period)
    return RegionVectors(counts, shared, character, features, profile, layout)


def _without_lone_texts(regions: RegionVectors, corpus: Corpus) -> RegionVectors:
    """A region that held only a text or two now holds nothing, though it keeps its vectors."""
    filled = np.diff(corpus.members.indptr) > 0
    profile = regions.profile
    if profile is not None:
        profile = np.where(filled[:, None], profile, np.float32("nan"))
    texts = regions.counts["texts"].where(filled, 0)
    evidence = regions.counts["evidence"].where(filled, 0)
    return replace(
        regions, counts=regions.counts.assign(texts=texts, evidence=evidence), profile=profile
    )


def _encoder(archive: Archive, recipe: Recipe, corpus: Corpus) -> RegionEncoder:
    edges = None
    if "region_links" in archive:
        edges = EdgeVectors(archive["region_links"], archive["place_links"])
    labels, _ = corpus.place_categories
    return RegionEncoder(
        recipe.group(EncoderSettings),
        archive["word_vectors"],
        archive["word_idf"],
        archive["word_portability"],
        edges,
        labels=labels[: ViewSettings().labels].tolist(),
    )
