"""Opening an atlas of an earlier format. Format 1 was a flat set of named tables and arrays."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from placelore.atlas.categories.scores import CategoryScores, CategorySettings
from placelore.atlas.corpus import periods, privacy
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings, Shapes
from placelore.atlas.corpus.privacy import MIN_PEOPLE
from placelore.atlas.embedding import Embedding
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.regions.aggregation import Aggregation, AggregationSettings, Reference
from placelore.atlas.regions.encoder import EdgeVectors, EncoderSettings, RegionEncoder
from placelore.atlas.regions.linear import LinearFeatures
from placelore.atlas.regions.names import named_cells
from placelore.atlas.regions.vectors import RegionVectors
from placelore.linalg import grouping, scaled
from placelore.storage import Archive, load, replace
from placelore.text import TEXT
from placelore.text.tokens import STOP_WORDS

# What the code that wrote format 1 had as constants.
_SETTINGS = {
    "category_weight": 2.0, "passage": 40,
    "learnt_words": 3.0, "doubt": 0.1, "unseen": 2.0, "venue_km": 0.02, "guessed": 0.7, "least_score": 0.02,
    "local_words": 0.0, "time_texts": 0.0,
    "thin": 10.0, "city_regions": 8, "city_km": 40.0, "cell_weight": 0.25, "cell_power": 0.2, "surroundings_km": 0.7,
    "prior_scores": 0.5, "prior_documents": 3.0,
    "character_kinds": 1.0, "character_words": 1.0, "region_edges": 0.5, "mix_prior": 0.4,
    "scales_km": (0.3, 0.7, 2.0, 5.0),
}  # fmt: skip
_FINE_KM2 = 0.06  # Smaller than any cell of 350 m.
_STATE = (
    "word_centre",
    "word_presence",
    "word_context",
    "place_context",
    "cell_context",
    "region_context",
)


def opened(archive: Archive) -> AtlasModel:
    """The atlas in a file of any format."""
    if archive.version == 1:
        return _without_true_cells(_from_format_1(archive))
    model: AtlasModel = load(archive)
    if archive.version == 2:
        return _without_true_cells(_with_resolutions(_from_format_2(model)))
    return model


def _from_format_2(model: AtlasModel) -> AtlasModel:
    """Format 2 kept no rows of a table without columns, as that of zones with only trips is."""
    zones = model.corpus.zones
    if zones is None or len(zones.attributes.columns):
        return model
    blank = pd.DataFrame(index=range(len(zones.table)))
    return replace(model, corpus=model.corpus.changed(zones=replace(zones, attributes=blank)))


def _with_resolutions(model: AtlasModel) -> AtlasModel:
    """Format 2 does not say how large a home's cell is, but the home stands in its very middle."""
    from placelore.spatial import grid

    places = model.corpus.places
    stored = places.loc[places["home"], ["lat", "lon"]]
    fine = grid.cells_of(stored["lat"], stored["lon"], privacy.HOMES)
    alone = stored.groupby(["lat", "lon"]).transform("size").to_numpy() < MIN_PEOPLE
    found = np.full(len(stored), privacy.HOMES)
    for level in range(privacy.HOMES - 1, privacy.COARSEST - 1, -1):
        middle = grid.cells_of(*grid.cell_centres(grid.parents(fine[alone], level)), privacy.HOMES)
        found[alone] = np.where(middle == fine[alone], level, found[alone])
    resolution = np.full(len(places), privacy.EXACT, np.int8)
    resolution[places["home"]] = found
    return replace(model, corpus=model.corpus.changed(places=places.assign(resolution=resolution)))


def _without_true_cells(model: AtlasModel) -> AtlasModel:
    """Formats 1 and 2 count a home in the regions of its true position, however small they are.

    Regions finer than a home's cell are given the homes by their stored positions, and described
    again. Trained vectors stay as they are.
    """
    corpus = model.corpus
    usual_km2 = corpus.regions.groupby("layer")["area_km2"].transform("median").to_numpy()
    fine = usual_km2 < _FINE_KM2
    if corpus.public.all() or not fine.any():
        return model
    from placelore.atlas.corpus import homes, merge

    rows = np.flatnonzero(~corpus.public & homes.near(corpus.places))
    held = merge.inside_regions(corpus.places.iloc[rows], corpus, fine)
    held = merge.moved(held, np.arange(len(fine)), rows, corpus.region_places.shape)
    kept = scaled(corpus.region_places, ~fine) + scaled(corpus.region_places, fine, corpus.public)
    corpus = corpus.changed(region_places=(kept + held).astype(np.float32))
    coverage = Reference.of(corpus, model.reference.settings).coverage
    reference = replace(model.reference, coverage=coverage)

    def described(embedding: Embedding, hours: np.ndarray | None) -> Embedding:
        sums = Aggregation(corpus.during(hours), reference)
        if embedding.encoder is None:
            return replace(embedding, regions=replace(embedding.regions, counts=sums.counts()))
        return replace(embedding, regions=embedding.encoder.encode(sums, model.scores))

    named = {
        name: described(embedding, periods.hours(model.recipe.periods[name]))
        for name, embedding in model.periods.items()
    }
    return replace(
        model,
        corpus=corpus,
        reference=reference,
        embedding=described(model.embedding, None),
        periods=named,
        index=None,
        changes=None,  # The regions that an update's homes came to.
    )


def _from_format_1(archive: Archive) -> AtlasModel:
    """The same atlas, with the same vectors, and under the privacy rule as far as its counts allow."""
    with archive.reading():
        manifest = archive.manifest
        settings = (
            _SETTINGS
            | {"max_word_length": manifest["tokeniser"]["max_word_length"]}
            | manifest["settings"]
        )
        recipe = Recipe(manifest["method"], settings, manifest["seed"], manifest["periods"])
        scores = CategoryScores(
            recipe.group(CategorySettings),
            archive["kinds"],
            _matrix(archive, "word_kinds", "words", "kinds"),
            _matrix(archive, "place_votes", "places", "kinds"),
            _matrix(archive, "cell_votes", "cells", "kinds"),
            _matrix(archive, "venues", "places", "cells"),
        )
        corpus, changes = _private(_corpus(archive, recipe)), _first(archive, "changes")
        return AtlasModel(
            recipe,
            corpus if corpus.grid is None else corpus.changed(regions=named_cells(corpus, scores)),
            scores,
            Reference(
                recipe.group(AggregationSettings), archive["coverage"], archive["city_centres"]
            ),
            _embedding(archive, recipe, corpus, ""),
            periods={
                name: _embedding(archive, recipe, corpus, f"period{n}/")
                for n, name in enumerate(recipe.periods)
            },
            inputs=manifest["inputs"],
            synonyms=_first(archive, "synonyms"),
            changes=None
            if changes is None
            else changes.assign(words=""),  # They may be those of one text.
        )


def _first(archive: Archive, *names: str) -> Any:
    return next((archive[name] for name in names if name in archive), None)


def _matrix(archive: Archive, name: str, rows: str, columns: str) -> sparse.csr_array:
    """It was a table of row, column and value."""
    table, shape = archive[name], (len(archive[rows]), len(archive[columns]))
    starts = np.searchsorted(
        table["row"].to_numpy(), np.arange(shape[0] + 1, dtype=np.int32)
    ).astype(np.int32)
    matrix = sparse.csr_array(
        (table["value"].to_numpy(copy=True), table["column"].to_numpy(copy=True), starts), shape
    )
    matrix.check_format()
    return matrix


def _corpus(archive: Archive, recipe: Recipe) -> Corpus:
    sides = {f"{name}_words": ("places", "words") for name in ("category", "name", "review")}
    sides |= {
        f"{one}_{other}": (f"{one}s", other)
        for one, other in (("slot", "words"), ("cell", "words"))
    }
    sides |= {f"region_{other}": ("regions", other) for other in ("places", "cells")}
    sides |= {"neighbours": ("regions", "regions"), "word_pairs": ("words", "words")}
    return Corpus(
        recipe.group(CorpusSettings),
        " ".join(sorted(STOP_WORDS)),
        shapes=Shapes(archive["geometries"]),
        calendar=privacy.calendar(map(periods.hours, list(recipe.periods.values()) or ["day"])),
        **{name: archive[name] for name in ("regions", "places", "cells", "slots", "words")},
        **{name: _matrix(archive, name, *ends) for name, ends in sides.items()},
        **{name: archive.manifest[name] for name in ("grid", "timezone", "timezone_given")},
    )


def _private(corpus: Corpus) -> Corpus:
    """The file knows no authors, so each text counts as a person."""
    from placelore.atlas.corpus import homes

    nobody = corpus.places[:0].assign(home=False, resolution=privacy.EXACT)
    places = homes.conceal(corpus.places, corpus.places["place_id"], nobody).places
    public, crowded = ~places["home"].to_numpy(), corpus.cells["texts"].to_numpy() >= MIN_PEOPLE
    cell, hour, texts = (corpus.slots[name].to_numpy() for name in ("cell", "hour", "texts"))
    span = privacy.in_time(
        cell,
        hour,
        corpus.calendar,
        lambda rows, groups: np.bincount(groups, texts[rows])[groups] >= MIN_PEOPLE,
    )
    slots = pd.DataFrame({"cell": cell, "span": span, "texts": texts})[crowded[cell]].groupby(
        ["cell", "span"]
    )
    merged = grouping(slots.ngroup().to_numpy(), slots.ngroups) @ corpus.slot_words[crowded[cell]]
    # How many reviews a place had is not known, but it is no fewer than hold its commonest word.
    reviewed = (corpus.review_words >= MIN_PEOPLE).sum(axis=1) > 0
    rare = corpus.words["texts"].to_numpy() < MIN_PEOPLE

    def rows(matrix: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
        return scaled(matrix, kept).astype(matrix.dtype)

    corpus = corpus.changed(
        places=places,
        words=corpus.words.assign(texts=merged.sum(axis=0)),
        slots=slots.sum().reset_index(),
        slot_words=merged,
        cell_words=rows(corpus.cell_words, crowded),
        region_cells=scaled(corpus.region_cells, columns=crowded),
        name_words=rows(corpus.name_words, public),
        review_words=rows(corpus.review_words, public & reviewed),
    )
    # A word of a home's name keeps its vector, but goes under a number, which no query finds or shows.
    stray = rare & ((corpus.category_words + corpus.name_words).sum(axis=0) == 0)
    numbers = pd.Series(np.arange(len(stray)), dtype=TEXT).str.zfill(12)
    return corpus.changed(words=corpus.words.assign(word=corpus.words["word"].mask(stray, numbers)))


def _embedding(archive: Archive, recipe: Recipe, corpus: Corpus, period: str) -> Embedding:
    def part(name: str) -> Any:
        return _first(archive, period + name, name)

    regions, encoder = RegionVectors.plain(part("region_counts"), part("region_vectors")), None
    if "feature_map" in archive:
        dim = archive["word_vectors"].shape[1]
        layout = {"categories": (len(archive["kinds"]), 1.0), "character": (dim, 1.0)}
        layout |= {"edges": (dim, 0.5)} if "region_links" in archive else {}
        shared, character, features, profile = (
            part(f"region_{one}") for one in ("vectors", "character", "features", "profile")
        )
        regions = RegionVectors(regions.counts, shared, character, features, profile, layout)
        encoder = RegionEncoder(
            recipe.group(EncoderSettings),
            archive["word_vectors"],
            archive["word_idf"],
            archive["word_portability"],
            EdgeVectors(archive["region_links"], archive["place_links"])
            if "region_links" in archive
            else None,
            LinearFeatures(archive["feature_mean"], archive["feature_map"]),
        )
    # A region that held only a text or two now holds nothing, though it keeps its vectors.
    empty, counts = np.diff(corpus.members.indptr) == 0, regions.counts
    profile = (
        None
        if regions.profile is None
        else np.where(empty[:, None], np.float32("nan"), regions.profile)
    )
    counts = counts.assign(texts=counts["texts"] * ~empty, evidence=counts["evidence"] * ~empty)
    regions = replace(regions, counts=counts, profile=profile)
    state = {name: archive[name] for name in _STATE if name in archive and not period}
    return Embedding(
        regions,
        part("word_vectors"),
        part("place_vectors"),
        encoder,
        state,
        archive.manifest["notes"],
    )
