"""From inputs to an atlas: ingest, score the categories, learn the vectors."""

from dataclasses import replace as changed

import pandas as pd

from placelore import runtime
from placelore.atlas import methods
from placelore.atlas.corpus import periods
from placelore.atlas.corpus.corpus import Corpus, CorpusSettings, empty_corpus
from placelore.atlas.corpus.edges import Edges, read_extra_edges
from placelore.atlas.corpus.ingest import ingest
from placelore.atlas.corpus.inputs import Inputs, fingerprints_of
from placelore.atlas.corpus.zones import timed_trips
from placelore.atlas.embedding import Embedding
from placelore.atlas.methods import pretrained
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
    inputs: Inputs, options: ReadOptions, recipe: Recipe, grid: str | None = None, word_vectors: str | None = None,
    dask: str | None = None,
) -> AtlasModel:  # fmt: skip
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
    methods.named(recipe.method).check(inputs)
    sources.paths(*inputs.sources())  # A missing file is named before any is read.
    table = pretrained.read(word_vectors) if word_vectors else None
    inputs = inputs.unseen(options)
    corpus = ingest(
        empty_corpus(recipe.group(CorpusSettings), recipe.periods.values()),
        inputs,
        options,
        grid,
        dask,
    )
    return reported(
        learn(corpus, recipe, edges=read_extra_edges(corpus, inputs, options), word_table=table),
        options,
    )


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
        f"Atlas: {sizes}. {counts['thin'].sum() - empty:,} regions are thin and {empty:,} are empty."
    )
    return replace(
        model, inputs=[*model.inputs, *summary], fingerprints=fingerprints.reset_index(drop=True)
    )


def learn(
    corpus: Corpus, recipe: Recipe, previous: AtlasModel | None = None, edges: list[Edges] | None = None,
    word_table: pretrained.Pretrained | None = None,
) -> AtlasModel:  # fmt: skip
    """All that the recipe's method learns of a corpus, starting from any ``previous`` atlas."""
    method = methods.named(recipe.method)
    if lacking := method.lacks(corpus):
        raise InputError(f"The method {recipe.method} needs {lacking}.")
    if recipe.periods and not corpus.timed and not timed_trips(corpus):
        raise InputError(
            "Periods need texts with a time of day. Name that column with --map texts.time=COLUMN."
        )
    if (edges or word_table) and not method.trains:
        raise InputError(
            f"The method {recipe.method} does not train, so it can use no edges, visits or word vectors."
        )
    reference = Reference.of(corpus, recipe.group(AggregationSettings))
    job = Job(corpus, reference, recipe, recipe.group(method.settings[0]), previous, edges or [])
    synonyms = previous.synonyms if previous else None
    topics = pretrained.refreshed(previous.topics, corpus) if previous and previous.topics else None
    if word_table is not None:
        job = changed(job, pretrained=pretrained.start(word_table.words, corpus, job.settings.dim))
        synonyms = pretrained.synonyms(word_table.words, corpus)
        topics = (
            pretrained.topics(corpus, word_table.source, word_table.encoder)
            if word_table.encoder
            else None
        )
    learnt, scores = method.learn(job), job.scores
    model = AtlasModel(recipe, corpus, scores, reference, learnt, synonyms=synonyms, topics=topics)

    def during(spelling: str) -> Embedding:
        part, embedding = corpus.during(periods.hours(spelling)), model.embedding
        if embedding.encoder is None:
            return replace(
                method.learn(Job(part, reference, recipe, job.settings, model)), state={}
            )
        return replace(
            embedding,
            regions=embedding.encoder.encode(Aggregation(part, reference), scores),
            state={},
        )

    return replace(
        model,
        periods={name: during(spelling) for name, spelling in recipe.periods.items()},
        corpus=corpus
        if corpus.grid is None
        else corpus.changed(regions=named_cells(corpus, scores)),
        inputs=previous.inputs if previous else [],
        fingerprints=previous.fingerprints if previous else None,
    )
