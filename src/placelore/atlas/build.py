"""From inputs to an atlas: ingest, score the categories, learn the vectors."""

from dataclasses import replace as changed

import pandas as pd

from placelore import runtime
from placelore.atlas.corpus import periods
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings, empty_corpus
from placelore.atlas.corpus.edges import Edges, read_extra_edges
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import History, Inputs, fingerprints_of
from placelore.atlas.corpus.zones import timed_trips
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods import pretrained, registry
from placelore.atlas.methods.job import Job
from placelore.atlas.model import AtlasModel, Recipe
from placelore.atlas.regions.aggregation import Aggregation, AggregationSettings, Reference
from placelore.atlas.regions.names import named_cells
from placelore.errors import InputError
from placelore.inputs import sources
from placelore.inputs.options import ReadOptions
from placelore.inputs.report import describe
from placelore.storage import replace


def embed(
    inputs: Inputs,
    options: ReadOptions,
    recipe: Recipe,
    grid: str | None = None,
    word_vectors: str | None = None,
    dask: str | None = None,
) -> AtlasModel:
    """A new atlas."""
    if (
        inputs.places is None
        and inputs.texts is None
        and inputs.trips is None
        and (inputs.attributes is None or inputs.regions is None)
    ):
        raise InputError(
            "An atlas needs --places, --texts or --trips, or else --regions with --attributes."
        )
    table = pretrained.read(word_vectors) if word_vectors else None
    empty = empty_corpus(recipe.group(CorpusSettings), recipe.periods.values())
    method = registry.named(recipe.method)
    corpus, edges = read(empty, inputs, options, method, History(), grid, dask)
    return reported(learn(corpus, recipe, edges=edges, word_table=table), options)


def read(
    corpus: Corpus,
    inputs: Inputs,
    options: ReadOptions,
    method: registry.Method,
    history: History,
    grid: str | None = None,
    dask: str | None = None,
) -> tuple[Corpus, list[Edges]]:
    """The corpus with what is new in the inputs, and their edges. Updates come this way too."""
    method.check(inputs)
    sources.paths(*inputs.sources())  # A missing file is named before any is read.
    inputs = inputs.unseen(options, history)
    corpus = ingest(corpus, inputs, options, grid, dask)
    return corpus, read_extra_edges(corpus, inputs, options)


def reported(model: AtlasModel, options: ReadOptions) -> AtlasModel:
    """Tell the user what was read and made, and give the atlas with that report in it."""
    fingerprints = pd.concat([model.fingerprints, fingerprints_of(options, len(model.inputs))])
    fingerprints = fingerprints.drop_duplicates(["table", "fingerprint"], keep="last")
    summary = options.summary()
    counts = model.embedding.regions.counts
    runtime.say(describe(summary))
    sizes = ", ".join(
        f"{len(model.corpus.table(kind)):,} {kind}s" for kind in ("region", "place", "word")
    )
    empty = int((counts["evidence"] == 0).sum())
    runtime.say(
        f"Atlas: {sizes}. "
        f"{counts['thin'].sum() - empty:,} regions are thin and {empty:,} are empty."
    )
    return replace(
        model, inputs=[*model.inputs, *summary], fingerprints=fingerprints.reset_index(drop=True)
    )


def learn(
    corpus: Corpus,
    recipe: Recipe,
    previous: AtlasModel | None = None,
    edges: list[Edges] | None = None,
    word_table: pretrained.Pretrained | None = None,
) -> AtlasModel:
    """All that the recipe's method learns of a corpus, starting from any ``previous`` atlas."""
    method = registry.named(recipe.method)
    lacking = method.lacks(corpus)
    if lacking:
        raise InputError(f"The method {recipe.method} needs {lacking}.")
    if recipe.periods and not corpus.timed and not timed_trips(corpus):
        raise InputError(
            "Periods need texts with a time of day. Name that column with --map texts.time=COLUMN."
        )
    if (edges or word_table) and not method.trains:
        raise InputError(
            f"The method {recipe.method} does not train, "
            "so it can use no edges, visits or word vectors."
        )
    reference = Reference.of(corpus, recipe.group(AggregationSettings))
    job = Job(corpus, reference, recipe, recipe.group(method.settings[0]), previous, edges or [])
    synonyms = previous.synonyms if previous else None
    topics = pretrained.refreshed(previous.topics, corpus) if previous and previous.topics else None
    if word_table is not None:
        job = changed(job, pretrained=pretrained.start(word_table.words, corpus, job.settings.dim))
        synonyms = pretrained.synonyms(word_table.words, corpus)
        topics = None
        if word_table.encoder:
            topics = pretrained.topics(corpus, word_table.source, word_table.encoder)
    embedding = method.learn(job)
    scores = job.scores
    model = AtlasModel(
        recipe, corpus, scores, reference, embedding, synonyms=synonyms, topics=topics
    )

    def during(spelling: str) -> Embedding:
        part = corpus.during(periods.hours(spelling))
        if embedding.encoder is None:
            learnt = method.learn(Job(part, reference, recipe, job.settings, model))
            return replace(learnt, state={})
        regions = embedding.encoder.encode(Aggregation(part, reference), scores)
        return replace(embedding, regions=regions, state={})

    named = {name: during(spelling) for name, spelling in recipe.periods.items()}
    if corpus.grid is not None:
        corpus = corpus.changed(regions=named_cells(corpus, scores))
    return replace(
        model,
        periods=named,
        corpus=corpus,
        inputs=previous.inputs if previous else [],
        fingerprints=previous.fingerprints if previous else None,
    )
